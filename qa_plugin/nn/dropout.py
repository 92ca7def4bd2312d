import torch

from qa_plugin.nn.execution.lanes import generator


class SequenceDropout(torch.nn.Dropout):
    """
    One mask for all steps of a (batch, steps, width) input, since random numbers are slow to draw.
    Other shapes, such as a pretrained encoder's attention weights, pass unchanged.
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not self.training or not self.p or input.dim() != 3:
            return input
        mask = torch.empty(input.size(0), 1, input.size(2), device=input.device)
        mask = mask.bernoulli_(1 - self.p, generator=generator()) / (1 - self.p)
        return input * mask.to(input.dtype)
