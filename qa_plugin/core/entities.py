"""Cloze candidates become anonymous tokens, so that neither a name nor an id can be learned."""

import re
from collections.abc import Iterable, Sequence

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.types import Candidate

PLACEHOLDER = "@placeholder"
ENTITY = "@entity"
ENTITY_ID = re.compile(r"@entity\d+")
_PREFIX = ENTITY + " "  # no tokenizer makes a token with a space, so no text can pose as one


def entity_number(word: str) -> int | None:
    """Which entity of its question an anonymous token is; None for any other word."""
    return int(word[len(_PREFIX) :]) if word.startswith(_PREFIX) else None


def anonymise(
    question: Alignment, passages: Sequence[Alignment], candidates: Sequence[Candidate] | None
) -> list[Alignment]:
    """
    The question and the passages, with each mention as one token, numbered by first appearance.
    Without `candidates`, those that are written as `@entityN` count.
    """
    texts = [question, *passages]
    if candidates is None:
        names = {name for text in texts for name in ENTITY_ID.findall(text.text)}
    else:
        names = {candidate.text for candidate in candidates}
    mentions = [mentions_in(text, names) for text in texts]
    numbers: dict[str, int] = {}
    return [
        text.replace(
            (span, f"{_PREFIX}{numbers.setdefault(name, len(numbers))}") for span, name in found
        )
        for text, found in zip(texts, mentions, strict=True)
    ]


def mentions_in(text: Alignment, names: Iterable[str]) -> list[tuple[Span, str]]:
    """Disjoint mentions in reading order; where two overlap, the longer name wins."""
    mentions = []
    taken: set[int] = set()
    for name in sorted(names, key=lambda name: (-len(name), name)):
        for span in text.find(name):
            if taken.isdisjoint(range(*span)):
                taken.update(range(*span))
                mentions.append((span, name))
    return sorted(mentions)
