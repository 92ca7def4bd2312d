"""The scorer that runs an exported graph on ONNX Runtime."""

import ctypes
import os
import threading
from functools import cache
from typing import Any

import numpy

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.installs import require
from qa_plugin.core.lanes import Lanes
from qa_plugin.core.processor import has_instructions
from qa_plugin.reading.rows import Rows
from qa_plugin.reading.scorer import Logits, Scorer

GRAPH_IN_ARCHIVE = "model.onnx"
SEVEN_BITS = "qa_plugin, 7-bit weights"  # as a graph's producer, which its file begins with
NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


class OnnxScorer(Scorer):
    """
    An int8 graph scales its activations by their range, so it reads one row at a time: otherwise
    an answer would depend on the rest of its batch.
    """

    def __init__(self, graph: bytes, *, int8: bool) -> None:
        self.graph, self.one_row_at_a_time, self.lanes = graph, int8, Lanes()
        self._sessions: dict[tuple[int, int], Any] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self, rows: Rows) -> Logits:
        session, inputs = self.session(), graph_inputs(rows)
        return Logits(*session.run(None, {x.name: inputs[x.name] for x in session.get_inputs()}))

    def session(self) -> Any:
        """One with all cores and one for the lanes to share, made anew after a fork."""
        process, threads = key = os.getpid(), self.lanes.count()
        with self._locks.setdefault(process, threading.Lock()):
            if key not in self._sessions:
                self._sessions[key] = _start_session(self.graph, threads)
            return self._sessions[key]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sessions": {}, "_locks": {}}

    def __del__(self, process_id: Any = os.getpid, keep: Any = ctypes.pythonapi.Py_IncRef) -> None:
        """Closing a parent's session would wait for ever for threads that the fork left behind."""
        for (process, _), session in self._sessions.items():
            if process != process_id():
                keep(ctypes.py_object(session))


def graph_inputs(rows: Rows) -> dict[str, numpy.ndarray]:
    """The rows under the names that an exported graph has for them."""
    words = {f"{name}/{key}": ids for name, own in rows.words.items() for key, ids in own.items()}
    return {**words, "forms": rows.forms, "question": rows.question, "passage": rows.passage}


@cache
def onnx_runtime() -> Any:
    """The one import of it. Its telemetry starts with it, unless this variable is set by then."""
    require("an exported archive", "onnxruntime")
    before, os.environ[NO_TELEMETRY] = os.environ.get(NO_TELEMETRY), "1"
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the host has started it already
    finally:
        del os.environ[NO_TELEMETRY]
        if before is not None:
            os.environ[NO_TELEMETRY] = before
    return onnxruntime


def _start_session(graph: bytes, threads: int) -> Any:
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised as well
    options.enable_mem_pattern = False  # it would keep a plan for every shape
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Without VNNI, the fast int8 sums can overflow unless the weights leave one bit unused.
    if not (SEVEN_BITS.encode() in graph[:64] or has_instructions("avx512_vnni", "avx_vnni")):
        options.add_session_config_entry("session.x64quantprecision", "1")
    slower = ["SkipLayerNormFusion"]  # its kernel takes five times as long as the two it joins
    try:
        return runtime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower
        )
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise InputError(f"{GRAPH_IN_ARCHIVE} cannot be run: {first_line(error)}") from None
