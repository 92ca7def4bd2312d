from typing import Any

import torch

from qa_plugin.nn.attend.interaction import Encoded, Interaction
from qa_plugin.nn.attend.similarity import start_near_a_distance
from qa_plugin.nn.encode.lstm import Reversal
from qa_plugin.nn.execution.precision import in_product_type
from qa_plugin.nn.masking import masked


@Interaction.register("qa_dynamic_attention")
class DynamicAttention(Interaction):
    """
    The paper's ablation: the first modelling BiLSTM attends over the question at each step, from
    its previous state s, with the score v · tanh(W [h; s; u] + b), and reads [h; ũ; h ∘ ũ]. The
    tanh matters: under a linear score, s would cancel in the softmax. G = [h; the LSTM's states].
    """

    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self._hidden_dim = hidden_dim
        self.output_dim = input_dim + 2 * hidden_dim
        # One for each direction. Those of h and of s give the score's part, then the gates.
        self.of_passage = _pair(input_dim, 5 * hidden_dim, bias=True)
        self.of_state = _pair(hidden_dim, 5 * hidden_dim)
        self.of_question = _pair(input_dim, hidden_dim)
        self.of_attended = _pair(2 * input_dim, 4 * hidden_dim)
        self.score = torch.nn.Parameter(torch.randn(2, hidden_dim) / hidden_dim**0.5)
        for way in (0, 1):
            start_near_a_distance(self.of_passage[way], self.of_question[way], self.score[way])

    def forward(self, passage: Encoded, question: Encoded) -> torch.Tensor:
        reversal = Reversal(passage.mask)
        both_ways = torch.stack([passage.states.transpose(0, 1), reversal.apply(passage.states)], 1)
        rightward, leftward = self.run(both_ways, question)[0].unbind(1)
        return torch.cat([passage.states, rightward.transpose(0, 1), reversal.undo(leftward)], -1)

    def run(self, inputs: torch.Tensor, question: Encoded) -> tuple[torch.Tensor, torch.Tensor]:
        """(steps, direction, batch, width) -> the states, and the attention over the question"""
        size = self._hidden_dim
        of_passage = torch.stack([self.of_passage[way](inputs[:, way]) for way in (0, 1)], 1)
        keys = torch.stack([linear(question.states) for linear in self.of_question])
        of_state, of_attended = (
            in_product_type(torch.stack([linear.get_parameter("weight").t() for linear in pair]))
            for pair in (self.of_state, self.of_attended)
        )
        score, values = in_product_type(self.score)[:, None, None], question.states.repeat(2, 1, 1)
        state, cell = of_passage.new_zeros(*inputs.shape[1:3], size), torch.zeros(())
        states, attentions = [], []
        for token, of_token in zip(inputs.unbind(), of_passage.unbind(), strict=True):
            query, gates = torch.baddbmm(of_token, state, of_state).split([size, 4 * size], -1)
            scores = ((keys + query[:, :, None]).tanh() * score).sum(-1)
            attention = masked(scores, question.mask).softmax(-1)
            attended = (attention.flatten(0, 1)[:, None] @ values).view_as(token)
            gates = torch.baddbmm(gates, torch.cat([attended, token * attended], -1), of_attended)
            keep, take, show = gates[..., size:].float().sigmoid().chunk(3, -1)
            cell = keep * cell + take * gates[..., :size].tanh()
            states.append(state := (show * cell.tanh()).to(state.dtype))
            attentions.append(attention)
        return torch.stack(states), torch.stack(attentions)


def _pair(input_dim: int, output_dim: int, bias: bool = False) -> Any:
    """A `ModuleList`, which cannot say in its type that it holds `Linear` layers."""
    return torch.nn.ModuleList(torch.nn.Linear(input_dim, output_dim, bias) for _ in range(2))
