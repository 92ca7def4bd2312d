"""
Cuts attention heads and feed-forward units out of a trained encoder, the least needed first.

This is the optimal brain surgeon (Hassibi and Stork 1993): what is left of a block is refitted to
make up for each cut. The loss's curvature in a block's output weights is taken to be the Kronecker
product of its inputs' and its gradients' second moments (Martens and Grosse 2015).
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch

from qa_plugin.core.lanes import one_lane
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.models.pretrained import PretrainedTransformer
from qa_plugin.nn.encode.narrowing import Block, blocks_of

UNITS_A_CUT = 64  # of a feed-forward block; fewer if the block is small
DAMPING = 0.01
EMBEDDING_LEVELS = 15  # on each side of zero


class Curvature:
    """Of one block. A token counts by its gradient's size. The last input, 1, is the bias's."""

    def __init__(self, block: Block) -> None:
        self.inputs = torch.zeros(block.width + 1, block.width + 1)
        self.gradients = torch.zeros(block.output.out_features, block.output.out_features)

    def add(self, inputs: torch.Tensor, gradients: torch.Tensor) -> None:
        """(tokens, units), (tokens, width)"""
        real = gradients.any(1)
        inputs, gradients = inputs[real], gradients[real]
        weight = gradients.norm(dim=1, keepdim=True).sqrt().clamp(min=1e-12)
        inputs = torch.nn.functional.pad(inputs, (0, 1), value=1.0) * weight
        self.inputs.addmm_(inputs.T, inputs)
        self.gradients.addmm_((gradients / weight).T, gradients / weight)


def measure(model: PretrainedTransformer, batches: Iterable[QuestionBatch]) -> list[Curvature]:
    """One for each block, on labelled questions."""
    blocks = blocks_of(model.encoder)
    curvatures = list(map(Curvature, blocks))
    seen: list[tuple[torch.Tensor, torch.Tensor]] = []  # for each chunk, each block's in and out
    hooks = [block.output.register_forward_hook(partial(_note, seen)) for block in blocks]
    for batch in batches:
        seen.clear()
        with one_lane():
            loss: Any = model.assess(batch).loss_sum
        gradients = torch.autograd.grad(loss, [output for _, output in seen])
        for first in range(0, len(seen), len(blocks)):
            own = slice(first, first + len(blocks))
            # Rows count alike. Otherwise the few that the model gets wrong would decide.
            size = sum(each.square().sum((1, 2), keepdim=True) for each in gradients[own]) ** 0.5
            for curvature, (inputs, _), each in zip(
                curvatures, seen[own], gradients[own], strict=True
            ):
                curvature.add(inputs.flatten(0, 1), (each / (size + 1e-20)).flatten(0, 1))
    for hook in hooks:
        hook.remove()
    return curvatures


def _note(seen: list[Any], _: torch.nn.Module, inputs: Any, output: torch.Tensor) -> None:
    seen.append((inputs[0].detach(), output))


class Surgeon:
    """Holds a block's output weights while they are cut, and knows the cheapest next `cut`."""

    def __init__(self, block: Block, curvature: Curvature) -> None:
        self.block = block
        self.alive = torch.ones(block.width, dtype=torch.bool)
        self._weights = torch.cat([block.output.weight, block.output.bias[:, None]], 1).double()
        inputs = curvature.inputs.double()
        self._gradients = curvature.gradients.double() / inputs[-1, -1]
        damping = DAMPING * inputs.diagonal()[:-1].mean() * torch.eye(len(inputs))
        self._inverse = torch.linalg.inv(inputs + damping)
        self._plan_cut()

    def _plan_cut(self) -> None:
        """`harm` is the rise in the loss for each weight that goes."""
        size = self.block.head_size or min(UNITS_A_CUT, max(1, self.block.width // 16))
        groups = self.alive.nonzero().view(-1, self.block.head_size or 1)  # (groups, units)
        weights = self._weights[:, groups]  # (width, groups, units)
        pulled = (self._gradients @ weights.flatten(1)).view_as(weights)
        moments = torch.einsum("wgi,wgj->gij", weights, pulled)
        inverses = self._inverse[groups[:, :, None], groups[:, None]]  # (groups, units, units)
        harms = torch.linalg.solve(inverses, moments).diagonal(dim1=1, dim2=2).sum(1)
        cheapest = harms.argsort()[: size // groups.size(1)]
        self.cut = groups[cheapest].flatten()
        self.harm = float(harms[cheapest].sum()) / (size * self.block.weights_per_unit)
        if groups.numel() <= size:
            self.harm = float("inf")

    def make_cut(self) -> None:
        rows = self._inverse[self.cut]  # (cut, units + 1)
        change = torch.linalg.solve(rows[:, self.cut], rows)
        self._weights -= self._weights[:, self.cut] @ change
        self._inverse -= rows.T @ change
        self.alive[self.cut] = False
        self._plan_cut()

    def finish(self) -> None:
        self.block.output.weight.copy_(self._weights[:, :-1])
        self.block.output.bias.copy_(self._weights[:, -1])
        self.block.keep(self.alive.nonzero()[:, 0])


@torch.no_grad()
def prune(model: PretrainedTransformer, curvatures: list[Curvature], keep: float) -> list[int]:
    """Leaves the share `keep` of the layers' weights, and gives each block's new width."""
    surgeons = list(map(Surgeon, blocks_of(model.encoder), curvatures))

    def weights() -> int:
        return sum(int(each.alive.sum()) * each.block.weights_per_unit for each in surgeons)

    wanted = keep * weights()
    while weights() > wanted:
        cheapest = min(surgeons, key=lambda surgeon: surgeon.harm)
        if cheapest.harm == float("inf"):
            break
        cheapest.make_cut()
    for surgeon in surgeons:
        surgeon.finish()

    # Words' vectors are then most of the archive, and with few distinct values they compress well.
    table = model.encoder.get_input_embeddings().weight
    steps = table.abs().amax(1, keepdim=True).clamp(min=1e-9) / EMBEDDING_LEVELS
    table.copy_((table / steps).round() * steps)
    return [surgeon.block.width for surgeon in surgeons]
