from collections.abc import Callable, Iterable
from dataclasses import replace

from qa_plugin.core.types import Answer


def merge_by_text(
    answers: Iterable[Answer], pool: Callable[[Iterable[float]], float] = max
) -> list[Answer]:
    """One answer for each text, best first: at its best mention, with its scores pooled."""
    groups: dict[str, list[Answer]] = {}
    for answer in sorted(answers, key=_score, reverse=True):
        groups.setdefault(answer.text, []).append(answer)
    merged = [
        replace(group[0], score=min(1.0, pool(map(_score, group)))) if group[1:] else group[0]
        for group in groups.values()
    ]
    return sorted(merged, key=_score, reverse=True)


def _score(answer: Answer) -> float:
    return answer.score or 0.0
