"""Every change to AllenNLP for which it has no registry. Each has its reason here and a test."""

import sys
from types import TracebackType
from typing import Optional

from allennlp.commands import predict

from qa_plugin.core.errors import InputError
from qa_plugin.data.reader import QaReader
from qa_plugin.inference.predictor import AnswerPredictor
from qa_plugin.inference.stream import POOL_QUESTIONS, predict_file


class PredictManager(predict._PredictManager):
    """
    `allennlp predict` runs one question at a time unless told otherwise, never sorts by length,
    and dies on a line that is not UTF-8. Its parser is built before plugins load, so registering
    another subcommand is too late. Other predictors are left to the stock loop.
    """

    def run(self) -> None:
        predictor, reader = self._predictor, self._dataset_reader
        if not isinstance(predictor, AnswerPredictor):
            return super().run()
        assert reader is None or isinstance(reader, QaReader)
        # The parser's default of 1 cannot be told from a chosen 1 in any other way.
        if self._batch_size != 1 or any(word.startswith("--b") for word in sys.argv):
            predictor.batch_size = self._batch_size
        pool = self._batch_size if self._input_file == "-" else POOL_QUESTIONS
        if self._output_file:
            self._output_file.reconfigure(encoding="utf-8")
        for index, result in enumerate(predict_file(predictor, self._input_file, reader, pool)):
            self._maybe_print_to_console_and_file(index, predictor.dump_line(result))
            if self._input_file == "-":
                sys.stdout.flush()
        if self._output_file:
            self._output_file.close()


def _show_input_errors_plainly() -> None:
    """The `allennlp` command buries a fault in the user's file under a traceback."""
    show_other = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, trace: Optional[TracebackType]) -> None:
        if isinstance(error, InputError):
            print(f"error: {error}", file=sys.stderr)
        else:
            show_other(kind, error, trace)

    sys.excepthook = show


def apply() -> None:
    predict._PredictManager = PredictManager  # type: ignore[misc]
    _show_input_errors_plainly()
