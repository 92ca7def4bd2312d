"""A passage seldom repeats what it is about, so it is searched and read after its labels."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from qa_plugin.core.alignment import Span
from qa_plugin.core.files import uncompressed
from qa_plugin.documents.questions import keywords
from qa_plugin.documents.types import Block, DocumentPassage

_SEPARATOR = " - "


def in_context(passage: DocumentPassage) -> str:
    """Such as "Handbook - Leave - Holidays: Staff get 28 days"."""
    labels = _labels(passage)
    return _SEPARATOR.join(labels) + ": " * bool(labels) + passage.text


def heading_around(passage: DocumentPassage, span: Span) -> tuple[DocumentPassage, int] | None:
    """
    The heading that holds this span of `in_context(passage)`, as a passage of its own, and where
    it starts there. A title or a name may stand nowhere in the file, and gives None.
    """
    places, start = dict(zip(passage.headings, passage.heading_places, strict=False)), 0
    for label in _labels(passage):
        if label in places and start <= span[0] and span[1] <= start + len(label):
            page, line = places[label]
            heading = replace(
                passage,
                text=label,
                headings=passage.headings[: passage.headings.index(label) + 1],
                blocks=(Block("paragraph", 0, len(label)),),
                page=page,
                lines=() if line is None else ((0, line),),
            )
            return heading, start
        start += len(label) + len(_SEPARATOR)
    return None


def in_words(name: str) -> str:
    """Such as "sick leave" for "docs/sick-leave.md". The ".0" of "Apache-2.0" is no suffix."""
    stem = re.sub(r"\.[A-Za-z]{1,8}$", "", uncompressed(name).name)
    return re.sub(r"[-_\s]+", " ", stem).strip()


def _labels(passage: DocumentPassage) -> list[str]:
    folders = PurePosixPath(passage.file).parts[1:-1]
    name = "" if passage.record or not passage.title else _telling_name(passage.file, passage.title)
    labels = *folders[-1:], name, passage.title, *passage.headings
    return list(dict.fromkeys(filter(None, labels)))


@lru_cache(maxsize=64)
def _telling_name(file: str, title: str) -> str:
    """Under a title such as "Changelog", only the file's name says whose it is."""
    name = in_words(file)
    return name if set(filter(str.isalpha, keywords(name))).isdisjoint(keywords(title)) else ""
