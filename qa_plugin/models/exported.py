from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from allennlp.data import Vocabulary
from allennlp.models import Model

from qa_plugin.data.indexers import TokenIndexers, index_words
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.reading.rows import IndexWords
from qa_plugin.reading.scorer import Scorer
from qa_plugin.reading.windows import MAX_QUESTION_TOKENS
from qa_plugin.runtime.exported import encoder_room, read_scorer


@Model.register("qa_onnx")
class ExportedModel(ExtractiveModel):
    """Lets AllenNLP's commands run an exported archive. It has no weights, only an ONNX scorer."""

    def __init__(
        self,
        vocab: Vocabulary,
        serialization_dir: str,
        cloze: bool,
        int8: bool,
        max_question_tokens: int = MAX_QUESTION_TOKENS,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.span_decoder = replace(self.span_decoder, cloze=cloze)
        self.plan.room = encoder_room(Path(serialization_dir), max_question_tokens)
        self._scorer = read_scorer(Path(serialization_dir), int8=int8)
        self._words_of_graph = deepcopy(vocab)  # its tables cannot follow `--extend-vocab`

    def scorer(self) -> Scorer:
        return self._scorer

    def word_indexer(self, indexers: TokenIndexers) -> IndexWords:
        return partial(index_words, indexers, self._words_of_graph)
