"""The encoder that the span and seq2seq models share."""

import torch
from allennlp.common import FromParams, Lazy
from allennlp.data import TextFieldTensors
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from torch.nn import functional

from qa_plugin.data.batch import RowTensors
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.embed.matching import MATCH_FEATURES, match_features
from qa_plugin.nn.encode.source_layout import SourceLayout
from qa_plugin.nn.execution.precision import in_product_type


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

    def forward(self, rows: RowTensors) -> tuple[torch.Tensor, SourceLayout]:
        """-> (rows, source length, width), and where the parts lie in it"""
        question, passage = rows.question.row_slots, rows.passage.row_slots
        layout = SourceLayout(question > 0, passage > 0)
        words = rows.embedded(self.embed)  # (slots, width)
        table = in_product_type(torch.cat([words, self.marker_embedding]))
        markers = [slot + words.size(0) for slot in layout.markers_of(question, range(3))]
        embedded = functional.embedding(layout.pack(question, passage, markers), table)
        if self.match_embedding is not None:
            features = _features(rows.forms[question], rows.forms[passage])
            packed = layout.pack(*features, layout.markers_of(features[0], [0] * 3))
            embedded = embedded + packed @ self.match_embedding.flatten(0, 1)
        return self.encoder(self.dropout(embedded), layout.mask), layout


def _features(question: torch.Tensor, passage: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For each token, a constant and its match features; either text has its own half of them."""
    half = MATCH_FEATURES + 1
    of_question = functional.pad(match_features(question, passage), (1, 0), value=1)
    of_passage = functional.pad(match_features(passage, question), (1, 0), value=1)
    return functional.pad(of_question, (0, half)), functional.pad(of_passage, (half, 0))
