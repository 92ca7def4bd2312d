"""Terms: words as a search compares them, whatever their case or ending."""

from collections.abc import Iterable

import regex
import Stemmer

from qa_plugin.text.normalisation import normalised
from qa_plugin.text.words import UNSPACED

_TERM = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_DOTTED = regex.compile(r"(?<![\d.])(\d+\.\d+)(\.\d+)?")


def terms_of(texts: Iterable[str]) -> list[list[str]]:
    """In scripts without spaces, each character is a term."""
    stemmer = Stemmer.Stemmer("english")  # one for each call, since threads cannot share it
    return [stemmer.stemWords(_TERM.findall(normalised(text).text.lower())) for text in texts]


def search_terms_of(texts: Iterable[str]) -> list[list[str]]:
    """Also "3.5" and "3.5.1" for "v3.5.1": by its digits alone, a version is like all others."""
    texts = list(texts)
    found = terms_of(texts)
    for terms, text in zip(found, texts, strict=True):
        for first, last in _DOTTED.findall(text):
            terms += [first, first + last] if last else [first]
    return found


def stems_of(words: list[str]) -> list[str]:
    return Stemmer.Stemmer("english").stemWords(words)
