"""A document's title, and the headings above each of its blocks."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from more_itertools import stagger

from qa_plugin.documents.converters.parts import LOWEST_LEVEL, Document, Part

LONGEST_HEADING = 200  # every passage repeats its headings
_BEFORE_TITLE = 10  # blocks, such as a banner or a date


class Section(NamedTuple):
    """The blocks from one heading to the next, or as many of them as are on one page."""

    headings: tuple[Part, ...]
    parts: list[Part]


def title_of(document: Document) -> str:
    """The one that is given, or else a first heading that stands above all others."""
    headings = [part for part in document.parts if part.kind == "heading"]
    if document.title or not headings or headings[0] not in document.parts[:_BEFORE_TITLE]:
        # A web page's title often adds the site's name to its first heading.
        own = (
            h.text
            for h in headings[:2]
            if re.match(f"{re.escape(h.text)} [-–—|·] ", document.title)
        )
        return next(own, document.title)[:LONGEST_HEADING]
    first, *others = headings
    levels = [other.level for other in others if other.text != first.text]
    is_above_all = first.level < min(levels, default=LOWEST_LEVEL)
    return first.text[:LONGEST_HEADING] if is_above_all else ""


def sections_of(document: Document, title: str) -> Iterator[Section]:
    for headings, placed in groupby(_placed(document.parts, title), key=lambda pair: pair[0]):
        for _, parts in groupby((part for _, part in placed), key=attrgetter("page")):
            yield Section(headings, list(parts))


def _placed(parts: list[Part], title: str) -> Iterator[tuple[tuple[Part, ...], Part]]:
    """Each block, after the headings above it."""
    above: list[Part] = []
    headings: tuple[Part, ...] = ()
    for part, following in stagger(parts, offsets=(0, 1), longest=True):
        if part is None:
            continue
        if part.kind != "heading":
            yield headings, part
            continue
        above = [heading for heading in above if heading.level < part.level]
        is_empty = not following or (following.kind == "heading" and following.level <= part.level)
        is_text = is_empty or len(part.text) > LONGEST_HEADING  # which would else be lost
        if not is_text:
            above.append(part)
        headings = tuple(heading for heading in above if heading.text != title)
        if is_text:
            yield headings, part._replace(kind="paragraph")
