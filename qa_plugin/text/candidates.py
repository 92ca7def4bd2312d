"""Where a question's candidates stand in its texts, and how cloze hides their names."""

from collections.abc import Iterable, Sequence

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.entities import ENTITY_ID, entity_word
from qa_plugin.core.types import Candidate
from qa_plugin.text.placing import Finder

NO_CANDIDATE = 'no candidate occurs in the passage; list the answers in "candidates"'

Mention = tuple[Span, str]  # its tokens, and which candidate it is


def mentions_in(texts: Sequence[Alignment], names: Iterable[str]) -> list[list[Mention]]:
    """For each text, disjoint mentions in reading order. Of two that overlap, the longer wins."""
    finder = Finder(texts)
    mentions: list[list[Mention]] = [[] for _ in texts]
    taken: list[set[int]] = [set() for _ in texts]
    for name in sorted(names, key=lambda name: (-len(name), name)):
        found = finder.exact(name) if ENTITY_ID.fullmatch(name) else finder.any_of([name])
        for index, span in found:
            if taken[index].isdisjoint(range(*span)):
                taken[index].update(range(*span))
                mentions[index].append((span, name))
    return [sorted(own) for own in mentions]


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
    mentions = mentions_in([question], names) + mentions_in(passages, names)
    numbers: dict[str, int] = {}
    return [
        text.replace(
            (span, entity_word(numbers.setdefault(name, len(numbers)))) for span, name in own
        )
        for text, own in zip(texts, mentions, strict=True)
    ]
