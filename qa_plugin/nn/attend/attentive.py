import torch
from allennlp.common import Lazy
from allennlp.modules import Attention

from qa_plugin.nn.attend.interaction import Encoded, Interaction
from qa_plugin.nn.build import build
from qa_plugin.nn.masking import attend


@Interaction.register("qa_attentive")
class AttentiveReading(Interaction):
    """
    The attentive reader: a summary q of the question attends over the passage, with weights α and
    result c. G = [h; h ∘ q; h ∘ c; α]. The summary is a learned weighting of the question's states.
    """

    def __init__(self, input_dim: int, attention: Lazy[Attention]) -> None:
        super().__init__()
        self.importance = torch.nn.Linear(input_dim, 1, bias=False)
        self.summary = torch.nn.Linear(input_dim, input_dim)
        self.attention = build(attention, input_dim)
        self.output_dim = 3 * input_dim + 1

    def forward(self, passage: Encoded, question: Encoded) -> torch.Tensor:
        states = passage.states
        importance = self.importance(question.states).transpose(1, 2)
        summary = self.summary(attend(importance, question.mask, question.states))
        weights = self.attention(summary[:, 0], states, passage.mask).to(states.dtype)
        context = weights[:, None] @ states
        return torch.cat([states, states * summary, states * context, weights[..., None]], -1)
