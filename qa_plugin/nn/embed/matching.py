"""Exact-match features: which tokens of one text also stand in the other."""

import torch
from torch.nn import functional

MATCH_FEATURES = 8


def match_features(text: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """
    Word forms (batch, steps, 3), 0 at padding -> (batch, steps of `text`, MATCH_FEATURES).

    The features: the same word; the same but for case; the same stem; the neighbour before
    matches too; the one after; both; and the last two, the rarity of a match in either text.
    """
    real = text[..., 0] > 0
    exact, folded, stem = (
        (text[:, :, None, form] == other[:, None, :, form]) & real[..., None] for form in range(3)
    )
    pair = folded[:, 1:, 1:] & folded[:, :-1, :-1]
    before, after = functional.pad(pair, (1, 0, 1, 0)), functional.pad(pair, (0, 1, 0, 1))
    flags = [kind.any(-1).float() for kind in (exact, folded, stem, before, after, before & after)]
    links = stem.float()
    rare_here = (links / links.sum(1, keepdim=True).clamp(min=1)).amax(-1)
    rare_there = flags[2] / links.sum(2).clamp(min=1)
    return torch.stack([*flags, rare_here, rare_there], -1)
