"""
What lets an exported archive be trained further: its model's config, and where its weights are.

The large matrices are in the graph already, so only the rest is stored a second time.
"""

import json
from pathlib import Path
from typing import Any, Optional

import numpy
import torch

from qa_plugin.archives.quantising import weights_in
from qa_plugin.core.errors import InputError, readable
from qa_plugin.runtime.archives import Config, read_config, section, write_config
from qa_plugin.runtime.onnx import GRAPH_IN_ARCHIVE
from qa_plugin.training.checkpointer import save_atomically

SOURCE_IN_ARCHIVE, OTHER_WEIGHTS_IN_ARCHIVE = "source.json", "source.npz"
_ROUNDING = 0.01  # of a matrix's largest weight: no more than this is lost in int8
_ONLY_OF_EXPORTS = "type", "int8", "cloze", "precision"


def record_source(folder: Path, model_config: Config, weights: dict[str, torch.Tensor]) -> None:
    """The exporter renames and transposes weights as it likes, so they are found by value."""
    in_graph = weights_in(folder / GRAPH_IN_ARCHIVE)
    arrays = {name: weight.numpy() for name, weight in weights.items()}
    places = {name: place for name, own in arrays.items() if (place := _find(own, in_graph))}
    others: Any = {name: own for name, own in arrays.items() if name not in places}
    numpy.savez(folder / OTHER_WEIGHTS_IN_ARCHIVE, **others)
    source = json.dumps({"model": model_config, "weights": places})
    (folder / SOURCE_IN_ARCHIVE).write_text(source, encoding="utf-8")


def _find(weight: numpy.ndarray, in_graph: dict[str, numpy.ndarray]) -> Optional[tuple[str, bool]]:
    """The name that a matrix has in the graph, and whether it is transposed there."""
    if weight.ndim != 2 or weight.size < 1024:
        return None
    tolerance = _ROUNDING * abs(weight).max() if weight.dtype.kind == "f" else 0
    for name, stored in in_graph.items():
        for transposed, matrix in enumerate((stored, stored.T)):
            parts = slice(1), slice(None)  # the first row rules out most, and quickly
            if matrix.shape == weight.shape and all(
                abs(matrix[part] - weight[part]).max() <= tolerance for part in parts
            ):
                return name, bool(transposed)
    return None


def is_export(config: Config) -> bool:
    return section(config["model"]).get("type") == "qa_onnx"


def restore(folder: Path) -> None:
    """Turns an unpacked export back into the archive of a torch model."""
    source = _source(folder)
    with readable(SOURCE_IN_ARCHIVE), numpy.load(folder / OTHER_WEIGHTS_IN_ARCHIVE) as others:
        arrays = dict(others)
    in_graph = weights_in(folder / GRAPH_IN_ARCHIVE)
    for name, (stored, transposed) in source["weights"].items():
        arrays[name] = in_graph[stored].T if transposed else in_graph[stored]
    save_atomically(
        {name: torch.tensor(own) for name, own in arrays.items()}, folder / "weights.th"
    )
    restore_config(folder)


def restore_config(folder: Path) -> None:
    """The same but for the weights, where new ones are to take their place."""
    source, config = _source(folder), read_config(folder)
    since = {key: value for key, value in config["model"].items() if key not in _ONLY_OF_EXPORTS}
    write_config(folder, {**config, "model": {**source["model"], **since}})
    for name in (GRAPH_IN_ARCHIVE, SOURCE_IN_ARCHIVE, OTHER_WEIGHTS_IN_ARCHIVE):
        (folder / name).unlink()


def _source(folder: Path) -> Config:
    if not (folder / SOURCE_IN_ARCHIVE).exists():
        raise InputError("this export cannot be trained; give the archive that it was made from")
    with readable(SOURCE_IN_ARCHIVE):
        return json.loads((folder / SOURCE_IN_ARCHIVE).read_text(encoding="utf-8"))
