"""The shipped cross-encoder, which reads a question with a passage and says how well they fit."""

from collections.abc import Sequence

import numpy

from qa_plugin.core.bundle import RERANKER_ARCHIVE
from qa_plugin.core.errors import located
from qa_plugin.runtime.archives import opened
from qa_plugin.runtime.exported import read_scorer
from qa_plugin.text.subwords import TOKENIZER_IN_ARCHIVE, SubwordTokenizer

# Together within its 512 positions.
MAX_QUESTION_TOKENS, MAX_PASSAGE_TOKENS = 64, 320


class Reranker:
    """`benchmarks/ship_reranker.py` makes its archive."""

    def __init__(self) -> None:
        with opened(RERANKER_ARCHIVE) as folder, located(RERANKER_ARCHIVE):
            self._network = read_scorer(folder, int8=True)
            self._tokenizer = SubwordTokenizer((folder / TOKENIZER_IN_ARCHIVE).read_text("utf-8"))

    def __call__(self, question: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text: from about -11 if it is unrelated to 11 if it surely answers."""
        asked = self._ids(question)[:MAX_QUESTION_TOKENS]

        def logit(text: str) -> float:
            inputs = {"question": asked, "passage": self._ids(text)[:MAX_PASSAGE_TOKENS]}
            return self._network.session().run(None, inputs)[0].item()

        return self._network.lanes.map(logit, texts)

    def _ids(self, text: str) -> numpy.ndarray:
        return numpy.array(list(map(int, self._tokenizer.align(text).words)), numpy.int64)
