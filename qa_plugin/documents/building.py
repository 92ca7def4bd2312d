"""Makes an index of files or texts, and reads only what an earlier index does not have."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple, Optional

import numpy

from qa_plugin.core.errors import InputError
from qa_plugin.core.version import VERSION
from qa_plugin.documents import sources
from qa_plugin.documents.folders import is_stored_index
from qa_plugin.documents.index import Index
from qa_plugin.documents.packing import PackedPassages
from qa_plugin.documents.passages import passages_of, passages_of_text
from qa_plugin.documents.postings import Postings
from qa_plugin.documents.sources import IndexedFile, Source
from qa_plugin.documents.types import DocumentPassage, Skipped

logger = logging.getLogger(__name__)

Progress = Callable[[int, int, int], object]  # files done, files to do, passages of this file
MOST_LISTED = 20  # skipped files, unless all are asked for


class Piece(NamedTuple):
    """A file's passages, as rows of an index: one of its own, or an earlier one."""

    file: IndexedFile
    source: Index
    rows: range


def open_index(source: Source, progress: Optional[Progress] = None) -> Index:
    """A stored index; or paths or texts, which are indexed now, in memory."""
    given = sources.paths_or_texts(source)
    if isinstance(given, dict):
        index = Index.of(p for name, text in given.items() for p in passages_of_text(text, name))
        if not len(index.passages):
            raise InputError("the texts to index are empty")
        return index
    if len(given) == 1 and is_stored_index(given[0]):
        return Index.read(given[0])
    return build_index(given, progress=progress)[0]


def build_index(
    paths: Sequence[str],
    earlier: Optional[Index] = None,
    progress: Optional[Progress] = None,
    most_listed: Optional[int] = MOST_LISTED,
) -> tuple[Index, int]:
    """The index, and how many files had to be read for it. What is skipped is logged."""
    for path in filter(is_stored_index, paths):
        raise InputError(f"{path}: this is an index; name the documents that it was made of")
    found, skipped = sources.named_files(paths)
    pieces = {piece.file.name: piece for piece in _unchanged(earlier, found)}
    unread = [name for name in found if name not in pieces]
    report = progress or (lambda *_: None)
    for done, name in enumerate(unread):
        pieces[name] = _read(found[name], name, partial(report, done, len(unread)))
    report(len(unread), len(unread), 0)

    ordered = [pieces[name] for name in found]
    files = [piece.file for piece in ordered]
    skipped = sorted([*skipped, *(Skipped(file.name, file.fault) for file in files if file.fault)])
    notes = [sources.printable(f"{name}: {reason}") for name, reason in skipped]
    if not any(file.passages for file in files):
        reasons = "".join(f"\n  {note}" for note in notes[:MOST_LISTED])
        raise InputError(f"{', '.join(paths)}: found no text{reasons}")
    for note in notes[:most_listed]:
        logger.warning("Skipped %s", note)
    if most_listed and len(skipped) > most_listed:
        logger.warning("Skipped %d more; `qa index` lists them all", len(skipped) - most_listed)
    index = replace(_joined(ordered), files=files, paths=sources.absolute(paths))
    return index, sum(not pieces[name].file.fault for name in unread)


def _unchanged(index: Optional[Index], found: dict[str, str]) -> Iterator[Piece]:
    """Another version may read files better, and a skipped one may be readable by now."""
    if index and index.version == VERSION:
        ends = accumulate(file.passages for file in index.files)
        for file, end in zip(index.files, ends, strict=True):
            path = None if file.fault else found.get(file.name)
            if path and (same := file.if_unchanged(path)):
                yield Piece(same, index, range(end - file.passages, end))


def _read(path: str, name: str, report: Callable[[int], object]) -> Piece:
    def passages() -> Iterator[DocumentPassage]:
        report(0)
        for count, passage in enumerate(passages_of(path, name), 1):
            report(count)
            yield passage

    stamp: list[int] = []
    try:
        stamp = sources.stamp_of(path)  # first, so that an edit from now on shows later
        index = Index.of(passages())
        digest = sources.digest_of(path)
        digest = digest if sources.stamp_of(path) == stamp else ""  # it is of what was read
    except InputError as error:
        fault = str(error).removeprefix(f"{path}: ")
        return Piece(IndexedFile(name, stamp, fault=fault), Index.of([]), range(0))
    count = len(index.passages)
    return Piece(IndexedFile(name, stamp, digest, count), index, range(count))


def _joined(pieces: Sequence[Piece]) -> Index:
    indexes = dict.fromkeys(piece.source for piece in pieces)
    new_rows = {index: numpy.full(len(index.passages), -1) for index in indexes}
    start = 0
    for _, index, rows in pieces:
        new_rows[index][rows.start : rows.stop] = numpy.arange(start, start + len(rows))
        start += len(rows)
    return Index(
        PackedPassages.joined([(index.passages, rows) for _, index, rows in pieces]),
        Postings.merged([(index.postings, rows) for index, rows in new_rows.items()]),
    )
