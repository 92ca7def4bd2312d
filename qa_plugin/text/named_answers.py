"""Which of a closed set of answers a question names, as "what is on the table?" names "table"."""

import re
from collections.abc import Sequence

from more_itertools import map_reduce

_WORD = re.compile(r"[^\W_]+")  # a label may join its words with underscores


class NamedAnswers:
    """Finds whole words, in any case."""

    def __init__(self, answers: Sequence[str]) -> None:
        self._by_words = dict(map_reduce(range(len(answers)), lambda i: _words(answers[i])))
        self._lengths = set(map(len, self._by_words)) - {0}

    def __call__(self, question: str) -> list[int]:
        """Their positions among the answers."""
        words = _words(question)
        phrases = {words[i : i + n] for n in self._lengths for i in range(len(words))}
        return sorted(index for phrase in phrases for index in self._by_words.get(phrase, ()))


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))
