"""From a section's blocks to groups of a passage's size: long ones are cut, short ones joined."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from more_itertools import constrained_batches, flatten, split_when

from qa_plugin.documents.converters.parts import Part
from qa_plugin.text.sentences import SENTENCE

PASSAGE_CHARACTERS = 600  # about 90 words; blocks are joined up to this
LONGEST_BLOCK = 900  # a longer paragraph or list is cut
LONGEST_LEAD = 300  # of a paragraph that stays with what it announces

_CODE_LINE = re.compile(r"[^\n]{1,1000}")


def groups_of(parts: Iterable[Part], longest: int = LONGEST_BLOCK) -> Iterator[list[Part]]:
    pieces = flatten(_pieces(part, longest) for part in parts)
    units = flatten(_units(run, longest) for run in split_when(pieces, _ends_run))
    for batch in constrained_batches(units, PASSAGE_CHARACTERS, get_len=_length, strict=False):
        yield list(flatten(batch))


def _pieces(part: Part, longest: int) -> Iterator[Part]:
    """Of about equal length, cut between sentences or between lines of code."""
    if len(part.text) <= longest:
        yield part
        return
    size = len(part.text) / math.ceil(len(part.text) / PASSAGE_CHARACTERS)
    spans = (
        m.span() for m in (_CODE_LINE if part.kind == "code" else SENTENCE).finditer(part.text)
    )
    start, end = next(spans)
    cuts = []
    for next_start, next_end in spans:
        if (next_start + next_end) / 2 - start > size:
            cuts.append((start, end))
            start = next_start
        end = next_end
    yield from (_slice(part, *span) for span in [*cuts, (start, end)])


def _slice(part: Part, start: int, end: int) -> Part:
    first = max(bisect_right(part.lines, start, key=itemgetter(0)) - 1, 0)
    last = bisect_left(part.lines, end, key=itemgetter(0))
    lines = tuple((max(offset - start, 0), line) for offset, line in part.lines[first:last])
    return part._replace(text=part.text[start:end], lines=lines)


def _ends_run(part: Part, following: Part) -> bool:
    """A run is a block or a whole list, after any paragraph that leads up to it."""
    return not (_leads(part) or part.kind == following.kind == "item")


def _leads(part: Part) -> bool:
    """Such as "You will need:", or a question above its answer."""
    return part.kind == "paragraph" and part.text.endswith((":", "?"))


def _units(run: list[Part], longest: int) -> list[list[Part]]:
    """What no passage's edge may divide."""
    if _length(run) <= longest:
        return [run]
    first = 2 if _leads(run[0]) and len(run[0].text) <= LONGEST_LEAD else 1
    return [run[:first], *([part] for part in run[first:])]


def _length(parts: list[Part]) -> int:
    return sum(len(part.text) + 1 for part in parts)
