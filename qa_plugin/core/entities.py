"""Cloze candidates become anonymous tokens, so that neither a name nor an id can be learned."""

from collections.abc import Sequence

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.types import Candidate

ENTITY = "@entity"
_PREFIX = ENTITY + " "  # no tokenizer makes a token with a space, so no text can pose as one


def entity_number(word: str) -> int | None:
    return int(word[len(_PREFIX) :]) if word.startswith(_PREFIX) else None


def anonymise(texts: Sequence[Alignment], candidates: Sequence[Candidate]) -> list[Alignment]:
    """Make each mention one token, numbered in order of first appearance across `texts`."""
    names = sorted({candidate.text for candidate in candidates}, key=lambda n: (-len(n), n))
    numbers: dict[str, int] = {}
    return [
        text.replace(
            (span, f"{_PREFIX}{numbers.setdefault(name, len(numbers))}")
            for span, name in _mentions(text, names)
        )
        for text in texts
    ]


def _mentions(text: Alignment, names: Sequence[str]) -> list[tuple[Span, str]]:
    """Disjoint mentions in reading order; where two overlap, the earlier of `names` wins."""
    mentions = []
    taken: set[int] = set()
    for name in names:
        for span in text.find(name):
            if taken.isdisjoint(range(*span)):
                taken.update(range(*span))
                mentions.append((span, name))
    return sorted(mentions)
