"""
A file as entries, each parsed only when it is read. Training lets a fault end the run;
prediction catches it, writes an error line, and goes on to the next entry.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, Protocol, TypeVar

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath
from qa_plugin.core.types import Example

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Entry(Generic[T]):
    """`location` is its file and line, and `id` is known even if it cannot be parsed."""

    location: str
    parse: Callable[[], T]
    id: str | int | None = None

    def read(self) -> T:
        with located(self.location):
            return self.parse()

    def then(self, convert: Callable[[T], U]) -> "Entry[U]":
        return Entry(self.location, lambda: convert(self.parse()), self.id)


class Format(Protocol):
    """A parser. Without `gold` it does not look at the answers, so they cannot be at fault."""

    def __call__(self, path: StrPath, *, gold: bool = True) -> Iterator[Entry[Example]]: ...


def faulty(location: str, error: InputError) -> Entry[Any]:
    """An entry whose fault is known already."""

    def fail() -> NoReturn:
        raise error

    return Entry(location, fail)


def expanded(
    entries: Iterable[Entry[T]], parts_of: Callable[[str, T], list[Entry[U]]]
) -> Iterator[Entry[U]]:
    """The entries inside each entry, such as a paragraph's questions. A faulty one stays one."""
    for entry in entries:
        try:
            parts = parts_of(entry.location, entry.parse())
        except InputError as error:
            parts = [faulty(entry.location, error)]
        yield from parts


def examples_of(entries: Iterable[Entry[Example]]) -> Iterator[Example]:
    """All must have answers, or none: one that lost them would drop out of a score unnoticed."""
    labelled = None
    for entry in entries:
        example = entry.read()
        if labelled == (example.gold is None):
            raise InputError(f"{entry.location}: some questions have answers and some do not")
        labelled = example.gold is not None
        yield example


def require_gold(path: StrPath, examples: Iterable[Example]) -> None:
    if {example.gold is not None for example in examples} != {True}:
        raise InputError(f"{path}: there are no gold answers in it; only `predict` needs none")


def labelled_examples(parser: Format, path: StrPath) -> list[Example]:
    examples = list(examples_of(parser(path)))
    require_gold(path, examples)
    return examples
