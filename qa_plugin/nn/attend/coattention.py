"""The encoder and decoder of the Dynamic Coattention Network (Xiong et al. 2017)."""

from functools import reduce
from typing import Any

import torch
from torch.nn import functional

from qa_plugin.nn.attend.interaction import Encoded, Interaction
from qa_plugin.nn.decode.heads import Head, HeadInput
from qa_plugin.nn.execution.precision import in_fp32
from qa_plugin.nn.masking import attend, masked


@Interaction.register("qa_coattention")
class Coattention(Interaction):
    """
    With Q = tanh(W U + b) and L = Hᵀ Q, each question token attends over the passage (C^Q), and
    each passage token over [Q; C^Q], which is the second level. G = [H; C^D]. Either text has a
    learned sentinel, so that a token can attend to nothing.
    """

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.sentinels = torch.nn.Parameter(torch.randn(2, input_dim) / 10)
        self.projection = torch.nn.Linear(input_dim, input_dim)
        torch.nn.init.eye_(self.projection.weight)  # so that like words match from the start
        self.output_dim = 3 * input_dim

    def forward(self, passage: Encoded, question: Encoded) -> torch.Tensor:
        document, document_mask = _with_sentinel(passage, self.sentinels[0])
        query, query_mask = _with_sentinel(question, self.sentinels[1])
        query = self.projection(query).tanh()
        affinity = document @ query.transpose(1, 2)
        summaries = attend(affinity.transpose(1, 2), document_mask, document)
        second_level = attend(affinity[:, 1:], query_mask, torch.cat([query, summaries], -1))
        return torch.cat([passage.states, second_level], -1)


def _with_sentinel(text: Encoded, sentinel: torch.Tensor) -> Encoded:
    first = sentinel.to(text.states.dtype).expand(text.mask.size(0), 1, -1)
    return Encoded(
        torch.cat([first, text.states], 1), functional.pad(text.mask, (1, 0), value=True)
    )


@Head.register("qa_dynamic_pointer")
class DynamicPointer(Head):
    """
    Revises the start and then the end, `iterations` times, from an LSTM over the earlier guesses.
    It always runs them all, so that an answer does not depend on the rest of its batch.
    """

    def __init__(self, input_dim: int, hidden_dim: int, pool_size: int = 4, iterations: int = 4):
        super().__init__()
        self._iterations = iterations
        self.cell = torch.nn.LSTMCell(2 * input_dim, hidden_dim)
        self.scorers: Any = torch.nn.ModuleList(
            HighwayMaxout(input_dim, hidden_dim, pool_size) for _ in ("start", "end")
        )

    def forward(self, inputs: HeadInput) -> torch.Tensor:
        _, states, mask = inputs
        rows = torch.arange(states.size(0), device=states.device)
        of_tokens = [scorer.of_token(states) for scorer in self.scorers]
        guesses, memory, logits = [states[:, 0], states[:, 0]], None, []
        for _ in range(self._iterations):
            memory = self.cell(torch.cat(guesses, -1), memory)
            for which, scorer in enumerate(self.scorers):
                logits.append(scorer(of_tokens[which], torch.cat([memory[0], *guesses], -1)))
                guesses[which] = states[rows, masked(logits[-1], mask).argmax(1)]
        return torch.stack(logits, -1).view(*mask.shape, self._iterations, 2)


class HighwayMaxout(torch.nn.Module):
    """
    r = tanh(W [h; u_start; u_end]); m¹ = max(W¹ [u; r] + b¹); m² = max(W² m¹ + b²); the score is
    max(W³ [m¹; m²] + b³). The part of W¹ that reads u is the same at every iteration.
    """

    def __init__(self, input_dim: int, hidden_dim: int, pool_size: int) -> None:
        super().__init__()
        self._pool_size = pool_size
        self.summary = torch.nn.Linear(hidden_dim + 2 * input_dim, hidden_dim, bias=False)
        self.of_token = torch.nn.Linear(input_dim, pool_size * hidden_dim)
        self.of_summary = torch.nn.Linear(hidden_dim, pool_size * hidden_dim, bias=False)
        self.second = torch.nn.Linear(hidden_dim, pool_size * hidden_dim)
        self.third = torch.nn.Linear(2 * hidden_dim, pool_size)

    def forward(self, of_tokens: torch.Tensor, guess: torch.Tensor) -> torch.Tensor:
        first = self._pool(of_tokens + self.of_summary(self.summary(guess).tanh())[:, None])
        both = torch.cat([first, self._pool(self.second(first))], -1)
        with in_fp32(both):
            return self.third(both.float()).amax(-1)

    def _pool(self, values: torch.Tensor) -> torch.Tensor:
        # Pairwise maxima of slices: far quicker on the CPU than AllenNLP's Maxout, which reduces
        # over the innermost dimension.
        return reduce(torch.maximum, values.chunk(self._pool_size, -1))
