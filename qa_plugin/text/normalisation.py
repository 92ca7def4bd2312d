"""
The one normalisation of text, for tokenizers, gold answers and the index alike.

It undoes what a reader's eye does not see: separate accents, ligatures, letters in a special
width or font, invisible marks, and odd blanks. Offsets still index the text as it was given.
"""

import unicodedata
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from qa_plugin.core.alignment import Span

MAX_MARKS = 30  # on one letter, as in Unicode's stream-safe text. Longer runs take quadratic time

_ODD_BLANK = regex.compile(r"[^\S ]|[\x00-\x08\x0e-\x1f\x7f\u200b]")
_INVISIBLE = r"\u00ad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
# Ligatures, then wide and mathematical letters and digits. Not ² or ½, whose form is their meaning.
_STYLED = r"\u0132\u0133\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff"
_CHANGES = rf"[{_INVISIBLE}{_STYLED}\p{{NFC_QC=N}}\p{{NFC_QC=M}}]"
_ANY_CHANGE = regex.compile(_CHANGES)
_LETTER = regex.compile(rf"[^ ][\p{{M}}\p{{NFC_QC=M}}]{{1,{MAX_MARKS}}}|{_CHANGES}")
_INVISIBLE_OR_STYLED = regex.compile(f"[{_INVISIBLE}]|([{_STYLED}])")


class Normalised(NamedTuple):
    """Character `i` of `text` came from the original's `starts[i]` to `ends[i]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    @property
    def shifted(self) -> bool:
        return not isinstance(self.starts, range)

    def original(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]


def normalised(text: str) -> Normalised:
    """The only blank left in it is the space."""
    if not (text.isascii() and text.isprintable()):
        text = _ODD_BLANK.sub(" ", text)
    if text.isascii() or not _ANY_CHANGE.search(text):
        return Normalised(text, range(len(text)), range(1, len(text) + 1))

    starts, ends, done = array("i"), array("i"), 0

    def copy_up_to(position: int) -> None:
        starts.extend(range(done, position))
        ends.extend(range(done + 1, position + 1))

    def replace(letter: "regex.Match[str]") -> str:
        nonlocal done
        copy_up_to(letter.start())
        plain, done = _plain(letter[0]), letter.end()
        starts.extend([letter.start()] * len(plain))
        ends.extend([letter.end()] * len(plain))
        return plain

    result = _LETTER.sub(replace, text)
    copy_up_to(len(text))
    return Normalised(result, starts, ends)


@lru_cache(maxsize=10_000)
def _plain(letter: str) -> str:
    unstyled = _INVISIBLE_OR_STYLED.sub(lambda m: unicodedata.normalize("NFKC", m[1] or ""), letter)
    return unicodedata.normalize("NFC", unstyled)
