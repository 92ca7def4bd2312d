"""The loss of the distribution in `reading/spans.py`, which needs gradients and so needs torch."""

from collections.abc import Sequence
from typing import Optional

import torch

from qa_plugin.core.alignment import Span
from qa_plugin.nn.masking import EXCLUDED, masked

NO_ANSWER: Span = (-1, 0)  # the gold span of an unanswerable question: the null comes last
_IMPOSSIBLE = EXCLUDED / 1000


def span_losses(
    logits: torch.Tensor,
    mask: torch.Tensor,
    null: Optional[torch.Tensor],
    gold: Sequence[Sequence[Span]],
    *,
    per_answer: bool = False,
) -> torch.Tensor:
    """
    -log Σ p_start[first] · p_end[last] over a question's gold spans; with `per_answer`, the sum of
    a loss for each. Zero for a question without gold spans.

    (batch, tokens, 2), (batch, tokens), (batch, 2) -> (batch,). One-token answers have 1 for 2.
    """
    log_probs = _with_null(logits, mask, null).log_softmax(-1)  # (batch, 2, tokens + 1)

    most = max(1, *map(len, gold))
    padded = [[*spans, *[(0, 0)] * (most - len(spans))] for spans in gold]
    starts, ends = torch.tensor(padded, device=logits.device).unbind(-1)  # (batch, spans) each
    tokens = torch.stack([starts, ends - 1], 1)[:, : log_probs.size(1)]  # (batch, 2, spans)
    of_spans = log_probs.gather(2, tokens % log_probs.size(2)).sum(1)  # (batch, spans)
    real = (ends > starts) & (of_spans > _IMPOSSIBLE)
    if per_answer:
        return -(of_spans * real).sum(1)
    return -masked(of_spans, real).logsumexp(1) * real.any(1)


def teacher_losses(
    logits: torch.Tensor,
    mask: torch.Tensor,
    null: Optional[torch.Tensor],
    teacher: torch.Tensor,
    temperature: float,
) -> tuple[torch.Tensor, torch.Tensor]:
    """
    T² · KL(teacher ‖ student), both softened by the temperature T, over the tokens that the student
    has read. `teacher` is (batch, 2, tokens + 1), and the rest as for `span_losses`.

    -> the losses, and whether the teacher said anything of those tokens: (batch,) each.
    """
    scores = _with_null(logits, mask, null)
    teacher = teacher[:, : scores.size(1)]
    known = (scores > _IMPOSSIBLE) & teacher.isfinite()
    taught = known.any(2).all(1)
    target = (masked(teacher, known) / temperature).log_softmax(-1)
    gaps = (target - (scores / temperature).log_softmax(-1)).masked_fill(~known, 0)
    return temperature**2 * (target.exp() * gaps).sum((1, 2)) * taught, taught


def _with_null(
    logits: torch.Tensor, mask: torch.Tensor, null: Optional[torch.Tensor]
) -> torch.Tensor:
    """-> (batch, 2, tokens + 1)"""
    scores = masked(logits, mask[..., None]).transpose(1, 2)  # (batch, 2, tokens)
    null = torch.full_like(scores[..., 0], EXCLUDED) if null is None else null.float()
    return torch.cat([scores, null[..., None]], -1)
