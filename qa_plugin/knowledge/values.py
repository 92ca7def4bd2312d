"""Finds the values that a question mentions: those in the database, and any number or date."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from qa_plugin.core.types import check_limit
from qa_plugin.knowledge.database import Value
from qa_plugin.text.normalisation import normalised
from qa_plugin.text.words import UNSPACED

MAX_VALUE_CHARACTERS = 200  # nobody quotes a longer text to ask about it
MAX_VALUES = 5_000_000
MAX_MENTIONS = 32
NUMBER, DATE = "(number)", "(date)"  # the places of values that need not be in the database

_NUMBER = r"(?:(?<!\S)-)?[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?"
_WORD = regex.compile(rf"{_NUMBER}(?![^\W_])|[{UNSPACED}]|[^\W_{UNSPACED}]+")
_IS_NUMBER = regex.compile(_NUMBER).fullmatch
_DATE = regex.compile(r"[0-9]{4} [0-9]{2} [0-9]{2}")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_APOSTROPHES = str.maketrans("‘’“”", "''\"\"")
_LARGEST_INTEGER = 2**63 - 1


class Mention(NamedTuple):
    """
    The question's words from `start` to `end` name a value. `spellings` has it as each *place*
    stores it. A place is a column or, of triples, one end of a relation.
    """

    start: int
    end: int
    key: str
    spellings: dict[str, list[Value]]

    def is_inside(self, other: "Mention") -> bool:
        return other is not self and other.start <= self.start and self.end <= other.end


def words_of(text: str) -> list[str]:
    """Whatever their case, accents and punctuation."""
    if not text.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFD", normalised(text).text))
        text = unicodedata.normalize("NFC", bare)
    return _WORD.findall(text.casefold())


def key_of(text: str) -> str:
    return " ".join(words_of(text))


def number_in(word: str) -> int | float | None:
    if not _IS_NUMBER(word):
        return None
    digits = word.replace(",", "")
    is_whole = "." not in digits and abs(float(digits)) < _LARGEST_INTEGER
    return int(digits) if is_whole else float(digits)


class ValueIndex:
    """The database's texts, by their words."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        """`values` has each place with each of its distinct texts."""
        self._stored: dict[str, list[tuple[str, str]]] = {}
        for count, stored in enumerate(values, 1):
            check_limit("the database", count, MAX_VALUES, "or more distinct texts")
            self._stored.setdefault(key_of(stored[1]), []).append(stored)
        self._most_words = max((key.count(" ") + 1 for key in self._stored), default=1)

    def spellings(self, text: str) -> set[str]:
        return {value for _, value in self._stored.get(key_of(text), ())}

    def places(self, text: str) -> list[str]:
        return list(dict.fromkeys(place for place, _ in self._stored.get(key_of(text), ())))

    def mentions(self, question: str) -> list[Mention]:
        """In the order of the question. They may overlap, and the parser picks among them."""
        words = words_of(question)
        found = [
            Mention(start, end, key, spellings)
            for start in range(len(words))
            for end in range(start + 1, min(len(words), start + max(3, self._most_words)) + 1)
            for key in [" ".join(words[start:end])]
            if (spellings := self._by_place(key, question))
        ]
        longest = sorted(found, key=lambda mention: mention.start - mention.end)[:MAX_MENTIONS]
        return sorted(longest, key=lambda mention: mention[:2])

    def _by_place(self, key: str, question: str) -> dict[str, list[Value]]:
        by_place: dict[str, list[Value]] = {}
        for place, value in self._stored.get(key, ()):
            by_place.setdefault(place, []).append(value)
        for place, values in by_place.items():
            if len(values) > 1:
                by_place[place] = _as_typed(values, question)
        by_place.update(_computed(key))
        return by_place


def _as_typed(values: list[Value], question: str) -> list[Value]:
    """Where only marks tell values apart, as in C, C# and C++, the question's own marks decide."""

    def fold(text: Value) -> str:
        return normalised(str(text)).text.casefold().translate(_APOSTROPHES)

    typed = [value for value in values if fold(value) in fold(question)]
    longest = max((len(fold(value)) for value in typed), default=0)
    return [value for value in typed if len(fold(value)) == longest] or values


def _computed(key: str) -> Iterator[tuple[str, list[Value]]]:
    if (number := number_in(key)) is not None:
        yield NUMBER, [number]
    if _DATE.fullmatch(key):
        yield DATE, [key.replace(" ", "-")]
