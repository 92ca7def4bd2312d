"""The encoder that the span and seq2seq models share."""

import torch
from allennlp.common import FromParams, Lazy
from allennlp.data import TextFieldTensors
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from torch.nn import functional

from qa_plugin.models.rows import Rows
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.hardware import lowered
from qa_plugin.nn.matching import MATCH_FEATURES, match_features
from qa_plugin.nn.packing import Packing

QUESTION, PASSAGE = 1, 3  # their places among the five parts of a source


class SourceEncoder(torch.nn.Module, FromParams):
    """
    Encodes `<BOS> question <SEP> passage <EOS>`. With `exact_match`, each token is also told
    which of the two texts it is in, and whether the other has it too.
    """

    def __init__(
        self,
        embedder: TextFieldEmbedder,
        encoder: Lazy[Seq2SeqEncoder],
        exact_match: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        width = embedder.get_output_dim()
        self.embedder = embedder
        self.word_norm = torch.nn.LayerNorm(width, eps=1e-8, elementwise_affine=False)
        # Markers are not in the vocabulary, so a passage that spells one out stays plain text.
        self.marker_embedding = torch.nn.Parameter(torch.randn(3, width))
        self.match_embedding = None
        if exact_match:
            self.match_embedding = torch.nn.Parameter(torch.randn(2, MATCH_FEATURES + 1, width) / 2)
        self.dropout = SequenceDropout(dropout)
        self.encoder = build(encoder, width)
        self.output_dim = self.encoder.get_output_dim()

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.word_norm(self.embedder(words)[0])

    def forward(self, rows: Rows) -> tuple[torch.Tensor, Packing]:
        """-> (rows, source length, width), and where the parts lie in it"""
        question, passage = rows.question.row_slots, rows.passage.row_slots
        words = rows.embedded(self.embed)
        bos, sep, eos = (torch.zeros_like(question[:, :1]) + words.size(0) + i for i in range(3))
        parts = [bos, question, sep, passage, eos]
        packing = Packing([part > 0 for part in parts])
        table = lowered(torch.cat([words, self.marker_embedding]))
        embedded = functional.embedding(packing.pack(parts), table)
        if self.match_embedding is not None:
            features = packing.pack(_features(rows.forms[question], rows.forms[passage]))
            embedded = embedded + features @ self.match_embedding.flatten(0, 1)
        return self.encoder(self.dropout(embedded), packing.mask), packing


def _features(question: torch.Tensor, passage: torch.Tensor) -> list[torch.Tensor]:
    """For each part, a constant and the match features; either text has its own half of them."""
    half = MATCH_FEATURES + 1
    of_question = functional.pad(match_features(question, passage), (1, 0), value=1)
    of_passage = functional.pad(match_features(passage, question), (1, 0), value=1)
    marker = of_question.new_zeros(question.size(0), 1, 2 * half)
    of_question, of_passage = (
        functional.pad(of_question, (0, half)),
        functional.pad(of_passage, (half, 0)),
    )
    return [marker, of_question, marker, of_passage, marker]
