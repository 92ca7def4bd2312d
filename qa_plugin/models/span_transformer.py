from typing import Any

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model

from qa_plugin.data.batch import RowTensors
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.source import SourceEncoder
from qa_plugin.nn.decode.heads import Pointer
from qa_plugin.nn.masking import masked
from qa_plugin.reading.scorer import Logits


@Model.register("qa_span_transformer")
class SpanTransformer(ExtractiveModel):
    """
    p_start = softmax(H w_start) and p_end = softmax(H w_end), over the whole source. The question
    and the markers cannot be answers, so their share of each softmax is the null logit.
    """

    def __init__(self, vocab: Vocabulary, source: SourceEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.source = source
        self.start = Pointer(source.output_dim)
        self.end = Pointer(source.output_dim)

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.source.embed(words)

    def score(self, rows: RowTensors) -> Logits:
        states, layout = self.source(rows)  # (rows, source length, width)
        logits = torch.stack([self.start(states), self.end(states)], -1)  # (rows, source length, 2)
        null = masked(logits, layout.outside_passage()[..., None]).logsumexp(1)  # (rows, 2)
        return Logits(layout.passage_part(logits)[:, :, None], null)
