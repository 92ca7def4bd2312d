"""Passages from a user's documents, each with its source."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath

from more_itertools import constrained_batches

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import numbered_lines
from qa_plugin.core.types import Passage
from qa_plugin.formats.records import expect, first_of, id_of
from qa_plugin.formats.squad import json_records
from qa_plugin.text.sentences import SENTENCE

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = {".txt", ".md", ".markdown"}
JSON_SUFFIXES = {".json", ".jsonl"}

PASSAGE_CHARACTERS = 1200  # short paragraphs are joined up to this
LONGEST_PASSAGE = 4000  # longer ones are cut between sentences

_PARAGRAPH = re.compile(r"\S.*?(?=\n\s*\n|\Z)", re.DOTALL)


def passages_in(source: str) -> list[Passage]:
    """From a file or a folder of them: text, Markdown, JSON Lines or SQuAD."""
    paths = _files_in(Path(source)) if Path(source).is_dir() else [source]
    # Indexes get served and passed around, so a source is named from the given folder on.
    above = str(PurePath(source).parent).rstrip(os.sep) + os.sep
    passages: dict[str, Passage] = {}
    for path in paths:
        for passage in _from_json(path) if _suffix(path) in JSON_SUFFIXES else _from_text(path):
            passages.setdefault(
                passage.text, replace(passage, id=str(passage.id).removeprefix(above))
            )
    if not passages:
        raise InputError(f"{source}: found no text; .txt, .md, .json and .jsonl files are read")
    return list(passages.values())


def _files_in(folder: Path) -> list[str]:
    """What an index holds gets served, so it takes nothing hidden and nothing from elsewhere."""
    root, files = folder.resolve(), []
    for path in sorted(folder.rglob("*")):
        wanted = _suffix(path) in TEXT_SUFFIXES | JSON_SUFFIXES
        if _is_hidden(path.relative_to(folder)) or not (wanted or path.is_dir()):
            continue
        target = Path(os.path.realpath(path))
        if not target.is_relative_to(root):
            logger.warning("Skipped %s: it is a link that leads out of the folder", path)
        elif _is_hidden(target.relative_to(root)):
            logger.warning("Skipped %s: it is a link to something hidden", path)
        elif path.is_file():
            files.append(str(path))
    return files


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _suffix(path: str | PurePath) -> str:
    return PurePath(re.sub(r"\.(gz|bz2|xz)$", "", str(path).lower())).suffix


def _from_text(path: str) -> Iterator[Passage]:
    text = "\n".join(line for _, line in numbered_lines(path))
    line, counted = 1, 0
    for start, end in _cut(text):
        line, counted = line + text.count("\n", counted, start), start
        yield Passage(text[start:end], f"{path}, line {line}")


def _from_json(path: str) -> Iterator[Passage]:
    for entry in json_records(path):
        record = entry.read()
        with located(entry.location):
            text = expect(first_of(record, "text", "context", "passage"), str, '"text"')
            name = first_of({**record, "id": id_of(record)}, "id", "title")
        source = entry.location if name is None else f"{entry.location}: {name}"
        for start, end in _cut(text):
            yield Passage(text[start:end], source)


def _cut(text: str) -> Iterator[tuple[int, int]]:
    units: list[re.Match[str]] = []
    for paragraph in _PARAGRAPH.finditer(text):
        fits = len(paragraph[0]) <= LONGEST_PASSAGE
        units += [paragraph] if fits else SENTENCE.finditer(text, *paragraph.span())
    for group in constrained_batches(
        units, PASSAGE_CHARACTERS, None, lambda m: len(m[0]), strict=False
    ):
        yield group[0].start(), group[-1].end()
