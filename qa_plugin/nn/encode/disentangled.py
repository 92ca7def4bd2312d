"""DeBERTa's scores for relative positions (He et al. 2021), without the work that is never used."""

import math
from typing import Any

import torch


def speed_up_deberta(encoder: Any) -> None:
    """Other encoders, and the rarer kinds of DeBERTa, are left as they are."""
    for module in encoder.modules():
        if (
            type(module).__name__ == "DisentangledSelfAttention"
            and getattr(module, "share_att_key", False)
            and set(module.pos_att_type) == {"c2p", "p2c"}
        ):
            module.disentangled_attention_bias = PositionScores(module)


class PositionScores:
    """
    score[i, j] = query[i] · key of distance(i, j) + key[j] · query of distance(i, j), scaled.

    transformers projects all 512 distances, copies them for each row, and scores every token
    against each. A short row has far fewer distances, and all rows can share them.
    """

    def __init__(self, attention: Any) -> None:
        self._attention = attention

    def __call__(
        self,
        queries: torch.Tensor,
        keys: torch.Tensor,
        distances: torch.Tensor,
        embeddings: torch.Tensor,
        scale_factor: int,
    ) -> torch.Tensor:
        """
        `queries` and `keys` are (rows × heads, length, width), `distances` is (1, length, length)
        and `embeddings` is (all distances, heads × width) -> (rows × heads, length, length)
        """
        attention, span = self._attention, self._attention.pos_ebd_size
        numbers = (distances.to(queries.device).long() + span).clamp(0, 2 * span - 1)
        first, last = int(numbers.min()), int(numbers.max())
        used, numbers = embeddings[first : last + 1], numbers - first
        scale = math.sqrt(queries.size(2) * scale_factor)
        to_position = self._scores(queries, attention.key_proj(used) / scale, numbers)
        from_position = self._scores(keys, attention.query_proj(used) / scale, numbers.mT)
        return to_position + from_position.mT

    def _scores(
        self, tokens: torch.Tensor, positions: torch.Tensor, numbers: torch.Tensor
    ) -> torch.Tensor:
        """Each token's product with the `positions` that its line of `numbers` names."""
        heads, (_, length, width) = self._attention.num_attention_heads, tokens.shape
        tokens = tokens.view(-1, heads, length, width).transpose(0, 1)  # (heads, rows, ...)
        positions = positions.view(-1, heads, width).permute(1, 2, 0)  # (heads, width, distances)
        products = tokens.reshape(heads, -1, width) @ positions  # (heads, rows × length, distances)
        products = products.view(heads, -1, length, products.size(2))
        scores = products.gather(3, numbers.expand(*products.shape[:3], length))
        return scores.transpose(0, 1).reshape(-1, length, length)
