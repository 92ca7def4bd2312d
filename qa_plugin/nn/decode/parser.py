"""A seq2seq semantic parser (Dong and Lapata 2016) that copies the values a question mentions."""

from typing import Any, NamedTuple, cast

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.modules import Embedding, Seq2SeqEncoder

from qa_plugin.formats.queries import FORM_TOKENS, PLACES
from qa_plugin.nn.attend.interaction import Encoded
from qa_plugin.nn.build import build
from qa_plugin.nn.decode.decoders import Decoder, State
from qa_plugin.nn.decode.generator import BOUNDARY, CONTINUATION_PRIOR, AnswerGenerator
from qa_plugin.nn.dropout import SequenceDropout

UNKNOWN = 1  # its id in every padded namespace


class ParserInput(NamedTuple):
    """Questions, and the values that they mention. 0 is padding."""

    words: torch.Tensor  # (questions, steps)
    spans: torch.Tensor  # (questions, mentions, 2): the start and end of each
    places: torch.Tensor  # (questions, mentions, places): where the database has each
    outermost: torch.Tensor  # (questions, mentions): is it inside no longer one?
    named_at: torch.Tensor  # (questions, names): a word that is in the name of a table or column
    names: torch.Tensor  # (questions, names): the form's token for that name
    whole: torch.Tensor  # (questions, names): does the question spell all of the name there?


class Parser(torch.nn.Module):
    """
    A mention is known by its places and its context, not by its spelling, so a name that was never
    seen works as well as any. Ids past those of `FORM_TOKENS` stand for the mentions.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        width: int,
        encoder: Lazy[Seq2SeqEncoder],
        decoder: Lazy[Decoder],
        dropout: float,
    ) -> None:
        super().__init__()
        words, places, tokens = map(vocab.get_vocab_size, ("tokens", PLACES, FORM_TOKENS))
        self.word_embedding = Embedding(width, words, weight=cast(Any, torch.randn(words, width)))
        self.place_embedding = torch.nn.EmbeddingBag(places, width, mode="sum", padding_idx=0)
        self.edge_embedding = torch.nn.Parameter(torch.randn(2, width))
        self.dropout = SequenceDropout(dropout)
        self.encoder = build(encoder, width)
        self.to_width = torch.nn.Linear(self.encoder.get_output_dim(), width)
        self.to_mention = torch.nn.Linear(3 * width, width)
        self.whole_embedding = torch.nn.Embedding(2, width)
        self.to_name = torch.nn.Linear(2 * width, width)
        self.generator = AnswerGenerator(width, tokens, UNKNOWN, decoder, True, FORM_TOKENS)
        # What follows a copied token has nothing to do with what follows it in the question.
        torch.nn.init.constant_(self.generator.continuation.bias, -CONTINUATION_PRIOR)

    def memory(self, questions: ParserInput) -> State:
        """What the generator reads."""
        words, spans, places, outermost, named_at, names, whole = questions
        start, end = spans[..., :1], spans[..., 1:]  # (questions, mentions, 1)
        step = torch.arange(words.size(1), device=words.device)
        covers = (start <= step) & (step < end)  # (questions, mentions, steps)
        first, last = (covers & (step == start)).float(), (covers & (step == end - 1)).float()

        count = (places > 0).sum(-1, keepdim=True).clamp(min=1)
        kinds = self.place_embedding(places.flatten(0, 1)).view(*outermost.shape, -1)
        kinds = kinds / count.sqrt()  # (questions, mentions, width)
        counted = outermost[..., None]
        edges = torch.stack([(first * counted).sum(1), (last * counted).sum(1)], -1)
        linked = (covers * counted).float().transpose(1, 2) @ kinds + edges @ self.edge_embedding
        inputs = self.word_embedding(words) + linked  # (questions, steps, width)

        mask = words > 0
        states = self.to_width(self.dropout(self.encoder(self.dropout(inputs), mask)))
        mentions = self.to_mention(torch.cat([first @ states, last @ states, kinds], -1))
        ids = self.generator.vocab_size + torch.arange(spans.size(1), device=words.device)
        ids = torch.where(covers.any(-1), ids, BOUNDARY)  # (questions, mentions)
        naming = (named_at[..., None] == step).float() @ states  # (questions, names, width)
        named = self.to_name(torch.cat([naming, self.whole_embedding(whole)], -1))
        copied, ids = torch.cat([mentions, named], 1), torch.cat([ids, names], 1)
        return self.generator.memory(Encoded(states, mask), copied, ids)
