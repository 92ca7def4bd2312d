"""Answers a question about an image, from the answers that training saw."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.modules import Attention, Seq2SeqEncoder, TextFieldEmbedder
from more_itertools import unique_everseen
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qa_plugin.core.caching import RecentValues
from qa_plugin.core.scoring import plain
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.indexers import index_words
from qa_plugin.data.reader import QaReader
from qa_plugin.data.visual import ANSWERS, IMAGES_IN_A_POOL, VISUAL
from qa_plugin.formats.pictures import Picture
from qa_plugin.formats.visual import VisualExample
from qa_plugin.models.choosing import ChoosingModel, OptionScores
from qa_plugin.models.image_encoder import ImageEncoder
from qa_plugin.nn.attend.stacked import StackedAttention
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.execution.lanes import TorchLanes
from qa_plugin.nn.masking import masked
from qa_plugin.reading.engine import TaskEngine
from qa_plugin.reading.results import Json
from qa_plugin.text.named_answers import NamedAnswers


@Model.register("qa_stacked_attention")
class VisualModel(ChoosingModel):
    """
    A stacked attention network (Yang et al. 2016). With the question q, and s what its `hops` saw,

        logits = W (q + 2 sigmoid(W' q) ∘ s) + (w · q) named

    The paper has W (q + s). The gate lets the question say what matters of s, such as a colour.
    `named` marks the answers that the question itself names, which are seldom right, or always.

    Training adds two terms to the loss. `smoothing` weighs the mean over all answers.
    `naming_weight` weighs how well s alone gives the gold and named answers: what a question
    names is mostly in the image, which makes several labels of one.
    """

    task = VISUAL

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        question_encoder: Lazy[Seq2SeqEncoder],
        image_encoder: ImageEncoder,
        attention: Lazy[Attention],
        hops: int = 2,
        hidden_dim: int = 128,
        dropout: float = 0.0,
        region_dropout: float = 0.0,
        smoothing: float = 0.0,
        naming_weight: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        # The vocabulary has the commonest spelling of an answer first.
        labels = vocab.get_index_to_token_vocabulary(ANSWERS)
        self.answers = tuple(unique_everseen((labels[i] for i in range(len(labels))), plain))
        self._positions = {plain(answer): i for i, answer in enumerate(self.answers)}
        self._named_answers = NamedAnswers(self.answers)
        self._smoothing, self._naming_weight = smoothing, naming_weight

        self.embedder = embedder
        self.question_encoder = build(question_encoder, embedder.get_output_dim())
        self.question_projection = torch.nn.Linear(
            self.question_encoder.get_output_dim(), hidden_dim
        )
        self.image_encoder = image_encoder
        self.encodings: RecentValues[torch.Tensor] = RecentValues(IMAGES_IN_A_POOL)
        self.attention = StackedAttention(
            hidden_dim,
            image_encoder.output_dim,
            attention,
            hops=hops,
            dropout=dropout,
            region_dropout=region_dropout,
        )
        self.gate = torch.nn.Linear(hidden_dim, hidden_dim)
        self.classifier = torch.nn.Linear(hidden_dim, len(self.answers))
        self.if_named = torch.nn.Linear(hidden_dim, 1)
        self.word_dropout, self.dropout = SequenceDropout(dropout), torch.nn.Dropout(dropout)

    def options(self, tokenized: Any) -> Sequence[str]:
        return self.answers

    def forward(self, questions: QuestionBatch) -> dict[str, Any]:  # type: ignore[override]
        """Training and evaluation come back to an image at any time, so they keep all encodings."""
        if questions.labelled:
            self.encodings.capacity = None
        return super().forward(questions)

    def engine(self, reader: QaReader) -> TaskEngine:
        """Prediction may never end, so it keeps only the latest encodings."""
        self.encodings.capacity = IMAGES_IN_A_POOL
        return super().engine(reader)

    def score(self, batch: QuestionBatch) -> OptionScores:
        examples: list[Any] = [tokenized.example for tokenized in batch.examples]
        regions = self._regions([example.picture for example in examples])
        question = self._question(batch)  # (batch, hidden)
        seen, weights = self.attention(question, regions)
        joined = question + 2 * self.gate(question).sigmoid() * seen
        named = self._marked([self._named_answers(example.question) for example in examples])
        logits = self.classifier(self.dropout(joined)) + self.if_named(question) * named
        if not self.training:
            return OptionScores(logits, _explanations(weights))
        smoothing_loss = -logits.log_softmax(1).mean(1).sum()
        naming_loss = self._naming_loss(seen, named, examples)
        extra_loss = self._smoothing * smoothing_loss + self._naming_weight * naming_loss
        return OptionScores(logits, extra_loss=extra_loss)

    def _question(self, batch: QuestionBatch) -> torch.Tensor:
        """-> (batch, hidden): each feature's largest value over the words, standardised"""
        questions = [tokenized.question for tokenized in batch.examples]
        words = list(dict.fromkeys(chain([""], *questions)))  # slot 0 is padding
        slot_of = {word: slot for slot, word in enumerate(words)}
        rows = [torch.tensor([slot_of[word] for word in question]) for question in questions]
        slots = pad_sequence(rows, batch_first=True).to(self.device)  # (batch, steps)
        ids = {
            name: {key: torch.as_tensor(values, device=self.device) for key, values in own.items()}
            for name, own in index_words(batch.indexers, self.vocab, words).items()
        }
        vectors, mask = functional.embedding(slots, self.embedder(ids)[0]), slots > 0
        states = self.question_encoder(self.word_dropout(vectors), mask)
        pooled = masked(self.question_projection(states), mask[..., None]).max(1).values
        return functional.layer_norm(pooled, pooled.shape[1:])

    def _regions(self, pictures: list[Picture]) -> torch.Tensor:
        """-> (batch, regions, width). Only images that are new go through the encoder."""
        distinct = list(dict.fromkeys(pictures))
        found = {one: self._encoding(one) for one in distinct if one.digest in self.encodings}
        new = [one for one in distinct if one not in found]
        found.update(zip(new, TorchLanes(self.device.type).map(self._encoding, new), strict=True))
        return torch.stack([found[picture] for picture in pictures]).to(self.device).float()

    def _encoding(self, picture: Picture) -> torch.Tensor:
        return self.encodings.get(picture.digest, partial(self._encode, picture))

    def _encode(self, picture: Picture) -> torch.Tensor:
        """Alone, so that what is kept does not depend on the batch that first had the image."""
        pixels = torch.as_tensor(picture.pixels(self.image_encoder.image_size), device=self.device)
        with self.at_precision():
            return self.image_encoder(pixels[None])[0].half().cpu().contiguous()

    def _marked(self, positions: list[list[int]]) -> torch.Tensor:
        """-> (batch, answers), with 1 at these positions of each row and 0 elsewhere"""
        marks = torch.zeros(len(positions), len(self.answers))
        rows = [row for row, own in enumerate(positions) for _ in own]
        marks[rows, list(chain(*positions))] = 1
        return marks.to(self.device)

    def _naming_loss(
        self, seen: torch.Tensor, named: torch.Tensor, examples: list[VisualExample]
    ) -> torch.Tensor:
        golds = (map(plain, example.gold or ()) for example in examples)
        known = [[self._positions[a] for a in gold if a in self._positions] for gold in golds]
        present = torch.maximum(named, self._marked(known))  # (batch, answers)
        shares = present / present.sum(1, keepdim=True).clamp(min=1)
        return -(shares * self.classifier(self.dropout(seen)).log_softmax(1)).sum()


def _explanations(weights: torch.Tensor) -> list[Json]:
    """Of (batch, hops, regions): for each hop, a list for each row of the grid."""
    side = math.isqrt(weights.size(2))
    return [{"hops": grids} for grids in weights.unflatten(2, (side, side)).tolist()]
