from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Optional

import torch
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from torch.nn import functional

from qa_plugin.data.batch import QuestionBatch, RowTensors, Texts
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.nn.attend.interaction import AttentionFlow, Encoded, Interaction
from qa_plugin.nn.build import build
from qa_plugin.nn.decode.heads import Head, HeadInput, NullHead
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.embed.matching import MATCH_FEATURES, match_features
from qa_plugin.nn.execution.lanes import Tensors
from qa_plugin.nn.execution.precision import in_product_type
from qa_plugin.reading.engine import Attention
from qa_plugin.reading.rows import Chunk, rows_of
from qa_plugin.reading.scorer import Logits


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
        self.span_decoder = replace(self.span_decoder, cloze=self.head.single_token)
        self.dropout = SequenceDropout(dropout)

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.embedder(words)[0]

    def score(self, rows: RowTensors) -> Logits:
        passage, question = self._encode_both(rows)
        fused = self.dropout(self.interaction(passage, question))
        if self._exact_match:
            forms = rows.forms[rows.passage.row_slots], rows.forms[rows.question.row_slots]
            fused = torch.cat([fused, match_features(*forms).to(fused.dtype)], -1)
        modelled = fused
        for layer in self.modelling:
            modelled = self.dropout(layer(modelled, passage.mask))
        logits = self.head(HeadInput(fused, modelled, passage.mask))
        null = self.null(logits[:, :, -1], modelled, passage.mask) if self.null else None
        return Logits(logits, null)

    @torch.no_grad()
    def attention(self, batch: QuestionBatch, tokens: Sequence[int]) -> Optional[list[Attention]]:
        flow, examples = self.interaction, batch.examples
        if not (isinstance(flow, AttentionFlow) and flow.both_ways):
            return None
        nearest = rows_of(
            [min(self.plan.windows(example), key=lambda window: window.distance_to(token))]
            for example, token in zip(examples, tokens, strict=True)
        )

        def maps(_: Chunk, rows: RowTensors) -> Tensors:
            return [weights.cpu() for weights in flow.maps(*self._encode_both(rows))]

        found = {}
        for chunk, (c2q, q2c) in zip(*self.run_chunks(maps, batch, nearest), strict=True):
            for row, (index, window) in enumerate(chunk):
                height, width = window.end - window.start, len(examples[index].question)
                own = c2q[row, :height, :width].numpy(), q2c[row, 0, :height].numpy()
                found[index] = Attention(window.start, *own)
        return [found[index] for index in range(len(examples))]

    def _encode_both(self, rows: RowTensors) -> tuple[Encoded, Encoded]:
        words = in_product_type(self.word_encoder(rows.embedded(self.embed)[None], None)[0])
        return self._encode(words, rows.passage), self._encode(words, rows.question)

    def _encode(self, words: torch.Tensor, texts: Texts) -> Encoded:
        mask = texts.slots > 0
        states = self.contextual(self.dropout(functional.embedding(texts.slots, words)), mask)
        return Encoded(texts.for_rows(states), texts.for_rows(mask))
