"""A file or a text as passages, each of which knows its place."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import cast

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath, check_text
from qa_plugin.documents.converters import formats
from qa_plugin.documents.converters.parts import Document, Part
from qa_plugin.documents.converters.records import records_in
from qa_plugin.documents.cutting import groups_of
from qa_plugin.documents.labels import in_words
from qa_plugin.documents.sections import sections_of, title_of
from qa_plugin.documents.types import Block, BlockKind, DocumentPassage

MOST_PASSAGES = 1_000_000  # of one file
LONGEST_RECORD = 2000  # its maker meant it as one passage, so it is cut later than other text

_BLANK_LINE = re.compile(r"\n\s*\n")


def passages_of(path: StrPath, name: str) -> list[DocumentPassage]:
    """If there are none, an `InputError` gives the reason, without the file's name."""
    file = Path(path)
    try:
        form = formats.format_of(file.name)
        if form.converter == "records":
            formats.check_size(file, form)
            passages = list(islice(_from_records(file, name), MOST_PASSAGES + 1))
        else:
            passages = list(_from(formats.document_of(formats.content_of(file, form), form), name))
    except InputError as error:
        raise InputError(str(error).removeprefix(str(file)).lstrip(":, ")) from None
    if len(passages) > MOST_PASSAGES:
        raise InputError(f"too large: over {MOST_PASSAGES:,} passages; split it")
    if not passages:
        raise InputError("it holds no text")
    return passages


def passages_of_text(text: str, name: str) -> list[DocumentPassage]:
    """As plain text, unless the name ends like that of a Markdown, HTML, RST or CSV file."""
    check_text(text)
    document = formats.document_of(text.removeprefix("\ufeff"), formats.text_format_of(name))
    return list(_from(document, name))


def _from(document: Document, name: str) -> Iterator[DocumentPassage]:
    title = title_of(document) or in_words(name)
    last: DocumentPassage | None = None
    for above, parts in sections_of(document, title):
        headings = tuple(heading.text for heading in above)
        for group in groups_of(parts):
            is_next = last and (last.headings, last.blocks[-1].kind) == (headings, group[0].kind)
            continues = bool(is_next) and group[0].kind != "paragraph"
            last = _passage(group, name, title, above=above, continues=continues)
            yield last


def _from_records(path: Path, name: str) -> Iterator[DocumentPassage]:
    untitled = in_words(name)
    for record in records_in(path):
        lines = () if record.line is None else ((0, record.line),)
        texts = filter(None, map(str.strip, _BLANK_LINE.split(record.text)))
        for group in groups_of((Part("paragraph", text, lines) for text in texts), LONGEST_RECORD):
            yield _passage(group, name, record.title or untitled, record=record.name)


def _passage(
    parts: list[Part],
    name: str,
    title: str,
    *,
    above: tuple[Part, ...] = (),
    record: str | None = None,
    continues: bool = False,
) -> DocumentPassage:
    blocks, start = [], 0
    lines: list[tuple[int, int]] = []
    for part in parts:
        blocks.append(Block(cast(BlockKind, part.kind), start, start + len(part.text)))
        lines += [(start + offset, line) for offset, line in part.lines]
        start += len(part.text) + 1
    return DocumentPassage(
        text="\n".join(part.text for part in parts),
        file=name,
        title=title,
        headings=tuple(heading.text for heading in above),
        blocks=tuple(blocks),
        page=parts[0].page,
        lines=tuple(lines),
        record=record,
        continues=continues,
        heading_places=tuple((h.page, h.lines[0][1] if h.lines else None) for h in above),
    )
