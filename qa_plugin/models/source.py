"""The encoder that the span and seq2seq models share."""

from typing import NamedTuple

import torch
from allennlp.common import FromParams, Lazy
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from torch.nn import functional

from qa_plugin.models.rows import Rows
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.hardware import lowered, rounded_up
from qa_plugin.nn.matching import MATCH_FEATURES, match_features

_PASSAGE = 3  # its place among the five parts of the source


class Source(NamedTuple):
    states: torch.Tensor  # (rows, source length, width)
    mask: torch.Tensor  # (rows, source length)
    in_passage: torch.Tensor  # (rows, source length)
    passage_places: torch.Tensor  # (rows, window length): where each of its tokens went

    def at_passage(self, values: torch.Tensor) -> torch.Tensor:
        """(rows, source length, width) -> (rows, window length, width)"""
        return values.gather(1, self.passage_places[..., None].expand(-1, -1, values.size(2)))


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

    def forward(self, rows: Rows) -> Source:
        question, passage = rows.question.row_slots, rows.passage.row_slots
        words = self.word_norm(self.embedder(rows.words)[0])
        bos, sep, eos = (torch.full_like(question[:, :1], len(words) + i) for i in range(3))
        parts = [bos, question, sep, passage, eos]
        slots = torch.cat(parts, 1)
        kinds = torch.cat([torch.full_like(part, kind) for kind, part in enumerate(parts)], 1)

        # Close the gaps that padding leaves inside each row.
        length = min(rounded_up(int((slots > 0).sum(1).max())), slots.size(1))
        order = (slots == 0).int().sort(dim=1, stable=True).indices[:, :length]
        slots, kinds = slots.gather(1, order), kinds.gather(1, order)
        mask = slots > 0

        embedded = functional.embedding(slots, lowered(torch.cat([words, self.marker_embedding])))
        if self.match_embedding is not None:
            features = _features(rows.forms[question], rows.forms[passage])
            features = features.gather(1, order[..., None].expand(-1, -1, features.size(2)))
            embedded = embedded + features @ self.match_embedding.flatten(0, 1)

        places = (question > 0).sum(1, keepdim=True) + 2
        places = (places + torch.arange(passage.size(1), device=places.device)).clamp(
            max=length - 1
        )
        states = self.encoder(self.dropout(embedded), mask)
        return Source(states, mask, mask & (kinds == _PASSAGE), places)


def _features(question: torch.Tensor, passage: torch.Tensor) -> torch.Tensor:
    """A constant and the match features: the question's in one half, the passage's in the other."""
    half = MATCH_FEATURES + 1
    of_question = functional.pad(match_features(question, passage), (1, 0), value=1)
    of_passage = functional.pad(match_features(passage, question), (1, 0), value=1)
    return torch.cat(
        [functional.pad(of_question, (0, half, 1, 1)), functional.pad(of_passage, (half, 0, 0, 1))],
        1,
    )
