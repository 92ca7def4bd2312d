"""From a section's blocks to groups of a passage's size: long ones are cut, short ones joined."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from more_itertools import flatten, split_when

from qa_plugin.documents.converters.parts import Part
from qa_plugin.text.sentences import SENTENCE

PASSAGE_CHARACTERS = 600  # about 90 words; blocks are joined up to this
LONGEST_BLOCK = 900  # a longer paragraph or list is cut
SCRAP = 150  # less than this says too little alone, so it may overfill a passage
LONGEST_LABEL = 50
LONGEST_LEAD = 300  # of what stays with the block that it announces

_CODE_LINE = re.compile(r"[^\n]{1,1000}")


def groups_of(parts: Iterable[Part], longest: int = LONGEST_BLOCK) -> Iterator[list[Part]]:
    pieces = flatten(_pieces(part, longest) for part in parts)
    units = flatten(_units(run, longest) for run in split_when(pieces, _ends_run))
    group: list[Part] = []
    for unit in units:
        lengths = _length(group), _length(unit)
        room = LONGEST_BLOCK if min(lengths) < SCRAP else PASSAGE_CHARACTERS
        if group and sum(lengths) > room:
            yield group
            group = []
        group += unit
    if group:
        yield group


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
    """Such as "You will need:", a question above its answer, or a term above its meaning."""
    if part.kind in ("item", "row"):
        return False
    return part.text.endswith((":", "?")) or (
        len(part.text) < LONGEST_LABEL and part.text[-1] != "."
    )


def _units(run: list[Part], longest: int) -> list[list[Part]]:
    """What no passage's edge may divide: all of a short run, or else each block with its lead."""
    if _length(run) <= longest:
        return [run]
    units = [run[:1]]
    for part in run[1:]:
        if _leads(units[-1][-1]) and _length(units[-1]) <= LONGEST_LEAD:
            units[-1].append(part)
        else:
            units.append([part])
    return units


def _length(parts: list[Part]) -> int:
    return sum(len(part.text) + 1 for part in parts)
