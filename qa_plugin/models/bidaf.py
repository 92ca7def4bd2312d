from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder, TextFieldEmbedder
from torch.nn import functional

from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.rows import Rows, Texts
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.hardware import lowered
from qa_plugin.nn.heads import Head, HeadInput, NullHead
from qa_plugin.nn.interaction import Encoded, Interaction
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

    def score(self, rows: Rows) -> Tensors:
        words = lowered(self.word_encoder(self.embedder(rows.words), None)[0])
        passage, question = self._encode(words, rows.passage), self._encode(words, rows.question)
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

    def _encode(self, words: torch.Tensor, texts: Texts) -> Encoded:
        mask = texts.slots > 0
        states = self.contextual(self.dropout(functional.embedding(texts.slots, words)), mask)
        return Encoded(texts.for_rows(states), texts.for_rows(mask))
