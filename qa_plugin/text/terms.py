"""Terms: words as a search compares them, whatever their case or ending."""

from collections.abc import Iterable

import regex
import Stemmer

from qa_plugin.text.normalisation import normalised
from qa_plugin.text.words import UNSPACED

_TERM = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def terms_of(texts: Iterable[str]) -> list[list[str]]:
    """In scripts without spaces, each character is a term."""
    stemmer = Stemmer.Stemmer("english")  # one for each call, since threads cannot share it
    return [stemmer.stemWords(_TERM.findall(normalised(text).text.lower())) for text in texts]


def stems_of(words: list[str]) -> list[str]:
    return Stemmer.Stemmer("english").stemWords(words)
