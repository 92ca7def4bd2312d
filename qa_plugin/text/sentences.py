"""Sentences by their punctuation, and never longer than about a thousand characters."""

import re
from itertools import takewhile

SENTENCE = re.compile(
    r"\S.{0,1000}?(?:[.!?]['\")]*(?=\s)|[。！？]|(?=\n\s*\n)|\Z)|\S.{0,1000}(?=\s)|\S.{0,1000}",
    re.DOTALL,
)


def sentences_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of the whole sentences that these characters touch."""
    before = takewhile(lambda sentence: sentence.start() < end, SENTENCE.finditer(text))
    touched = [sentence for sentence in before if start < sentence.end()]
    return touched[0].start(), touched[-1].end()
