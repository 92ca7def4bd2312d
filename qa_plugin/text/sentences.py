"""Sentences by their punctuation, and never longer than about a thousand characters."""

import re
from itertools import takewhile

# Abbreviations that stand before a name or a number, and so end no sentence.
_TITLES = (
    "Dr Mr Mrs Ms Prof St Mt Ft Gen Col Lt Capt Sgt Rev Sen Gov Fig Eq Vol approx ca cf vs v al"
)
_NO_ABBREVIATION = "".join(rf"(?<!\b{word})" for word in [*_TITLES.split(), "[A-Z]", r"\.[a-z]"])
_FULL_STOP = rf"(?=\.)(?:{_NO_ABBREVIATION}\.(?!(?<=\bNo\.) \d))"
_CLOSERS = r"['\")’”]*(?:\[\d{1,3}\])*"  # quotes, brackets and footnote marks
_END = rf"(?:{_FULL_STOP}|[!?]){_CLOSERS}(?=\s)"

SENTENCE = re.compile(
    rf"\S.{{0,1000}}?(?:{_END}|[。！？]|(?=\n\s*\n)|\Z)|\S.{{0,1000}}(?=\s)|\S.{{0,1000}}",
    re.DOTALL,
)


def sentences_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of the whole sentences that these characters touch."""
    before = takewhile(lambda sentence: sentence.start() < end, SENTENCE.finditer(text))
    touched = [sentence for sentence in before if start < sentence.end()]
    return touched[0].start(), touched[-1].end()
