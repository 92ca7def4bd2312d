"""From an encoded source to the probability of the answer's next token, with optional copying."""

import math
from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from torch.nn import functional

from qa_plugin.nn.attend.interaction import Encoded
from qa_plugin.nn.build import build
from qa_plugin.nn.decode.decoders import Decoder, State
from qa_plugin.nn.execution.precision import in_product_type
from qa_plugin.nn.masking import masked

BOUNDARY = 0  # the padding id: <BOS> when read, and <EOS> when written
CONTINUATION_PRIOR = 5.0  # an answer nearly always goes on as the passage does


class AnswerGenerator(torch.nn.Module):
    """
    Token ids from `vocab_size` on stand for passage words outside the vocabulary.

    With `copy`, the vocabulary's words and the passage's tokens share one softmax, and a token's
    probability is their sum (Gu et al. 2016). The decoder then also reads the passage where it
    spells the answer so far, and can favour the token that comes next there.
    """

    def __init__(
        self,
        width: int,
        vocab_size: int,
        unknown: int,
        decoder: Lazy[Decoder],
        copy: bool,
        namespace: str = "tokens",
    ) -> None:
        super().__init__()
        self.vocab_size, self.copy, self._unknown = vocab_size, copy, unknown
        self._namespace = namespace
        self.embedding = torch.nn.Parameter(torch.randn(vocab_size, width) / math.sqrt(width))
        self.decoder = build(decoder, width)
        if copy:
            self.copy_query = torch.nn.Linear(width, width)
            self.copy_read = torch.nn.Linear(width, width, bias=False)
            self.continuation = torch.nn.Linear(width, 1)

    def extend_vocab(self, extended_vocab: Vocabulary, **_: Any) -> None:
        """AllenNLP calls this. A new word starts as the unknown word."""
        if (new := extended_vocab.get_vocab_size(self._namespace) - self.vocab_size) > 0:
            rows = self.embedding.data[self._unknown].expand(new, -1)
            self.embedding = torch.nn.Parameter(torch.cat([self.embedding.data, rows]))
            self.vocab_size += new

    def memory(self, source: Encoded, passage: torch.Tensor, passage_ids: torch.Tensor) -> State:
        """`passage` is the source's states at the passage; `passage_ids` is 0 at its padding."""
        return {**self.decoder.memory(source), "passage": passage, "ids": passage_ids}

    def loss(self, targets: torch.Tensor, memory: State) -> torch.Tensor:
        """`targets` is (answers, steps), closed and padded by BOUNDARY. -> (answers,)"""
        previous = functional.pad(targets[:, :-1], (1, 0), value=BOUNDARY)
        real = previous != BOUNDARY
        real[:, 0] = True
        hidden, copy_logits, _ = self._decode(previous, memory, {})
        wanted = targets[real]
        log_probs = self._log_probs(hidden[real], copy_logits[real])
        chosen = log_probs.gather(1, self._in_vocabulary(wanted)[:, None])
        if self.copy:
            same = (memory["ids"][:, None] == targets[..., None])[real]
            ways = torch.cat([(wanted < self.vocab_size)[:, None], same], 1)
            chosen = masked(torch.cat([chosen, log_probs[:, self.vocab_size :]], 1), ways)
        losses = torch.zeros(real.shape, device=real.device).masked_scatter(
            real, -chosen.logsumexp(1)
        )
        return losses.sum(1)

    def step(
        self, previous: torch.Tensor, memory: State, state: State
    ) -> tuple[torch.Tensor, State]:
        """(hypotheses,) -> log-probabilities of the next token, as beam search wants them"""
        hidden, copy_logits, state = self._decode(previous[:, None], memory, state)
        probs = self._log_probs(hidden[:, 0], copy_logits[:, 0]).exp()
        generated = probs[:, : self.vocab_size]
        if self.copy:
            ids = memory["ids"].repeat_interleave(len(probs) // len(memory["ids"]), 0)
            generated = functional.pad(generated, (0, ids.size(1)))
            generated = generated.scatter_add_(1, ids, probs[:, self.vocab_size :])
        generated[:, self._unknown] = 0
        return generated.clamp(min=1e-37).log(), state

    def _decode(
        self, previous: torch.Tensor, memory: State, state: State
    ) -> tuple[torch.Tensor, torch.Tensor, State]:
        width = self.embedding.size(1)
        inputs = functional.embedding(self._in_vocabulary(previous), self.embedding)
        inputs = in_product_type(inputs * math.sqrt(width))
        if not self.copy:
            hidden, state = self.decoder(inputs, memory, state)
            return hidden, hidden[..., :0], state

        passage, ids = memory["passage"], memory["ids"]
        ids = ids.repeat_interleave(len(previous) // len(ids), 0)
        spelled = _spelled(previous, ids, state.get("spelled"))
        weights = spelled / spelled.sum(-1, keepdim=True).clamp(min=1)
        read = (weights.view(len(passage), -1, ids.size(1)) @ passage).view_as(inputs)
        hidden, state = self.decoder(inputs + self.copy_read(read), memory, state)

        queries = self.copy_query(hidden).view(len(passage), -1, width) / math.sqrt(width)
        logits = (queries @ passage.transpose(1, 2)).view_as(spelled).float()
        logits = logits + _shifted(spelled) * (self.continuation(hidden) + CONTINUATION_PRIOR)
        return hidden, masked(logits, ids[:, None] > 0), {**state, "spelled": spelled[:, -1]}

    def _log_probs(self, hidden: torch.Tensor, copy_logits: torch.Tensor) -> torch.Tensor:
        logits = functional.linear(hidden, self.embedding).float()
        return torch.cat([logits, copy_logits.float()], -1).log_softmax(-1)

    def _in_vocabulary(self, ids: torch.Tensor) -> torch.Tensor:
        return ids.masked_fill(ids >= self.vocab_size, self._unknown)


def _spelled(
    tokens: torch.Tensor, passage_ids: torch.Tensor, before: torch.Tensor | None
) -> torch.Tensor:
    """(answers, steps, passage): does the answer up to this step end at this passage token?"""
    same = (tokens[..., None] == passage_ids[:, None]) & (tokens != BOUNDARY)[..., None]
    steps = []
    for here in same.unbind(1):
        if before is not None:
            # Where the answer so far is nowhere in the passage, any position may take it up.
            here = here & (_shifted(before) | ~before.any(-1, keepdim=True))
        steps.append(before := here)
    return torch.stack(steps, 1)


def _shifted(flags: torch.Tensor) -> torch.Tensor:
    return functional.pad(flags[..., :-1], (1, 0))
