from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from torch.nn import functional

from qa_plugin.data.field import QuestionBatch
from qa_plugin.models.base import Attention
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.rows import Rows, Texts
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.hardware import lowered
from qa_plugin.nn.heads import Head, HeadInput, NullHead
from qa_plugin.nn.interaction import AttentionFlow, Encoded, Interaction
from qa_plugin.nn.lanes import Tensors
from qa_plugin.nn.matching import MATCH_FEATURES, match_features


@Model.register("qa_bidaf")
class Bidaf(ExtractiveModel):
    """
    Bidirectional attention flow (Seo et al. 2017) and its relatives, layer by layer:

    embedder and `word_encoder` -> X, Q; `contextual` -> H, U; `interaction` -> G;
    `modelling` -> M; `head` -> p¹, p². With `exact_match`, G also says which passage words
    the question has.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        word_encoder: Lazy[Seq2SeqEncoder],
        contextual: Lazy[Seq2SeqEncoder],
        interaction: Lazy[Interaction],
        modelling: list[Lazy[Seq2SeqEncoder]],
        head: Lazy[Head],
        exact_match: bool = False,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._exact_match = exact_match
        self.embedder = embedder
        self.word_encoder = build(word_encoder, embedder.get_output_dim())
        self.contextual = build(contextual, self.word_encoder.get_output_dim())
        self.interaction = build(interaction, self.contextual.get_output_dim())
        width = fused_dim = self.interaction.output_dim + MATCH_FEATURES * exact_match
        self.modelling = torch.nn.ModuleList()
        for layer in modelling:
            self.modelling.append(encoder := build(layer, width))
            width = encoder.get_output_dim()
        self.head = head.construct(input_dim=width, fused_dim=fused_dim)
        self.null = NullHead(width) if self.learns_no_answer else None
        self.cloze = self.head.single_token
        self.dropout = SequenceDropout(dropout)

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.embedder(words)[0]

    def score(self, rows: Rows) -> Tensors:
        passage, question = self._encode_both(rows)
        fused = self.dropout(self.interaction(passage, question))
        if self._exact_match:
            forms = rows.forms[rows.passage.row_slots], rows.forms[rows.question.row_slots]
            fused = torch.cat([fused, match_features(*forms).to(fused.dtype)], -1)
        modelled = fused
        for layer in self.modelling:
            modelled = self.dropout(layer(modelled, passage.mask))
        logits = self.head(HeadInput(fused, modelled, passage.mask))
        return (
            [logits, self.null(logits[:, :, -1], modelled, passage.mask)] if self.null else [logits]
        )

    def attention(self, batch: QuestionBatch, tokens: list[int]) -> list[Attention] | None:
        flow, examples = self.interaction, batch["examples"]
        if not (isinstance(flow, AttentionFlow) and flow.both_ways):
            return None
        nearest = [
            min(self._plan.windows(example), key=lambda window: window.distance_to(token))
            for example, token in zip(examples, tokens, strict=True)
        ]
        found = {}
        for rows, (c2q, q2c) in self.map_rows(
            lambda rows: flow.maps(*self._encode_both(rows)), batch, list(enumerate(nearest))
        ):
            for row, index in enumerate(rows.question_index.tolist()):
                start, end = nearest[index][:2]
                real = c2q[row, : end - start, : len(examples[index].question)]
                found[index] = Attention(start, real, q2c[row, 0, : end - start])
        return [found[index] for index in range(len(examples))]

    def _encode_both(self, rows: Rows) -> tuple[Encoded, Encoded]:
        words = lowered(self.word_encoder(rows.embedded(self.embed)[None], None)[0])
        return self._encode(words, rows.passage), self._encode(words, rows.question)

    def _encode(self, words: torch.Tensor, texts: Texts) -> Encoded:
        mask = texts.slots > 0
        states = self.contextual(self.dropout(functional.embedding(texts.slots, words)), mask)
        return Encoded(texts.for_rows(states), texts.for_rows(mask))
