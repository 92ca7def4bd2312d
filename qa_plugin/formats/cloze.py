"""The cloze questions of Hermann et al. 2015, in each form that they circulate in."""

import io
import os
import re
import tarfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePath

from more_itertools import chunked

from qa_plugin.core.entities import ENTITY_ID, PLACEHOLDER
from qa_plugin.core.errors import InputError, located, readable
from qa_plugin.core.files import DECODING, StrPath, check_line, local_path, open_text
from qa_plugin.core.types import Answer, Candidate, Example, Passage
from qa_plugin.formats.entries import Entry

SUFFIX = ".question"

_TAR = re.compile(r"(.*\.(?:tgz|tar|tar\.gz))(?:!/*(.*?)/*)?", re.IGNORECASE)

Line = tuple[int, str]  # its number, and its text


def cloze_entries(path: StrPath, *, gold: bool = True) -> Iterator[Entry[Example]]:
    """
    Streams a folder of `.question` files, one such file, one split of the original archive
    (`cnn.tgz!training`), or the single file of Chen et al. 2016.
    """
    if archive := _TAR.fullmatch(str(path)):
        files = _in_archive(*archive.groups())
    elif os.path.isdir(path) or _is_question(str(path)):
        files = _on_disk(path)
    else:
        yield from _in_single_file(path, gold)
        return
    for name, lines in files:
        stem = PurePath(name).stem
        yield Entry(name, partial(_question_file, lines, stem, gold), stem)


def _is_question(name: str) -> bool:
    hidden = PurePath(name).name.startswith(".")  # macOS adds ._ files
    return name.lower().endswith(SUFFIX) and not hidden


def _filled(lines: Iterable[str]) -> Iterator[Line]:
    return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _on_disk(path: StrPath) -> Iterator[tuple[str, list[Line]]]:
    names = [str(path)]
    if os.path.isdir(path):
        names = [os.path.join(path, name) for name in sorted(os.listdir(path))]
    if not any(map(_is_question, names)):
        raise InputError(f"{path}: no {SUFFIX} files; name one split, such as questions/training")
    for name in filter(_is_question, names):
        with open_text(name) as file:
            lines = list(_filled(file))
        yield name, lines


def _in_archive(path: str, split: str | None) -> Iterator[tuple[str, list[Line]]]:
    folders: set[str] = set()
    found = False
    with readable(path), tarfile.open(local_path(path), "r|*") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would list every member
            if not (member.isfile() and _is_question(member.name)):
                continue
            folder = PurePath(member.name).parent
            folders.add(folder.name)
            if not split and len(folders) > 1:
                raise InputError(f"{path}: it has several splits; name one, as in {path}!training")
            if not split or folder.match(split):
                found = True
                content = archive.extractfile(member)
                assert content
                text = io.TextIOWrapper(io.BytesIO(content.read()), **DECODING)
                yield f"{path}!{member.name}", list(_filled(text))
    if split and not found:
        raise InputError(f"{path}: there is no split {split!r}, only {sorted(folders)}")


def _question_file(lines: list[Line], name: str, gold: bool) -> Example:
    """URL, article, query and answer have a line each; then come the entities' names."""
    _check(lines)
    if len(lines) < 4:
        raise InputError("expected a URL, an article, a query and an answer")
    names = {}
    for number, line in lines[4:]:
        entity, colon, real_name = line.partition(":")
        if not (colon and ENTITY_ID.fullmatch(entity.strip())):
            raise InputError(f"line {number}: expected @entityN:Name")
        names[entity.strip()] = real_name.strip()
    _, article, query, answer = lines[:4]
    return _example(query, answer if gold else None, article, name, names)


def _in_single_file(path: StrPath, gold: bool) -> Iterator[Entry[Example]]:
    with open_text(path) as file:
        for number, block in enumerate(chunked(_filled(file), 3), 1):
            yield Entry(str(path), partial(_block, block, number, gold), number)


def _block(lines: list[Line], number: int, gold: bool) -> Example:
    """Query, answer and article on three lines."""
    _check(lines)
    if len(lines) < 3:
        raise InputError(
            f"line {lines[0][0]}: expected a query, an answer and an article from here"
        )
    query, answer, article = lines
    return _example(query, answer if gold else None, article, number, {})


def _check(lines: list[Line]) -> None:
    for number, line in lines:
        with located(f"line {number}"):
            check_line(line)


def _example(
    query: Line, answer: Line | None, article: Line, identifier: str | int, names: dict[str, str]
) -> Example:
    if PLACEHOLDER not in query[1]:
        raise InputError(
            f"line {query[0]}: no {PLACEHOLDER} in the query; other formats need qa_squad or qa_tab"
        )
    if answer and not ENTITY_ID.fullmatch(answer[1]):
        raise InputError(
            f"line {answer[0]}: expected the answer as @entityN, found {answer[1][:40]!r}"
        )
    entities = dict.fromkeys(ENTITY_ID.findall(article[1]) + ENTITY_ID.findall(query[1]))
    candidates = tuple(Candidate(entity, names.get(entity)) for entity in entities)
    gold = (Answer(answer[1]),) if answer else None
    with located(f"line {query[0]}"):
        return Example(query[1], (Passage(article[1]),), gold, identifier, candidates)
