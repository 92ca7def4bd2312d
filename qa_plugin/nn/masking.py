import torch

# Far below any real logit, yet finite: a fully masked row gives no NaN, and sums do not overflow.
EXCLUDED = -1e30


def masked(scores: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """In fp32, with `EXCLUDED` wherever `mask` is false."""
    return scores.float().masked_fill(~mask, EXCLUDED)


def attention_weights(scores: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """(batch, queries, keys), (batch, keys) -> (batch, queries, keys)"""
    return masked(scores, mask[:, None]).softmax(-1)


def attend(scores: torch.Tensor, mask: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """(batch, queries, keys), (batch, keys), (batch, keys, width) -> (batch, queries, width)"""
    return attention_weights(scores, mask).to(values.dtype) @ values
