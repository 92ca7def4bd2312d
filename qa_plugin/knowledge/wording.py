"""Rows in words, by template."""

import re
from collections.abc import Sequence
from typing import Optional

from qa_plugin.knowledge.database import TRIPLE_COLUMNS, Table, Value

LISTED = 10  # rows. The result's `rows` has the rest

_ENDS_IN_PREPOSITION = re.compile(r".* (at|by|for|from|in|of|on|to|with)")
_AUXILIARY = re.compile(r"^(has|in|is|was) (?=.)")
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def worded(table: Table, fact: Optional[tuple[Value, str]] = None) -> str:
    """`fact` is a subject and a relation, if the rows are simply their objects."""
    sentence = _sentence(table, fact)
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."


def _sentence(table: Table, fact: Optional[tuple[Value, str]]) -> str:
    texts = list(dict.fromkeys(", ".join(map(text_of, row)) for row in table.rows))
    if not (texts or table.truncated) or table.rows == [(None,)]:
        return "There is none"
    listed = _listed(texts, "; " if table.columns[1:] else ", ")
    if table.truncated:
        return f"There are more than {len(table.rows):,} rows: {_listed(texts, '; ')}"
    if fact:
        subject, relation = text_of(fact[0]), _AUXILIARY.sub("", _as_words(fact[1]))
        if _ENDS_IN_PREPOSITION.fullmatch(relation):
            return f"{subject} is {relation} {listed}"
        if not texts[1:]:
            return f"The {relation} of {subject} is {listed}"
    if texts[1:]:
        return f"There are {len(texts):,}: {listed}"
    name, *more = table.columns
    is_named = name.isidentifier() and not more and name not in TRIPLE_COLUMNS
    return f"The {_as_words(name)} is {listed}" if is_named else f"It is {listed}"


def text_of(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"  # without the noise of binary fractions
    return "unknown" if value is None else str(value)


def _listed(texts: Sequence[str], separator: str) -> str:
    if len(texts) > LISTED + 1:
        texts = [*texts[:LISTED], f"{len(texts) - LISTED:,} more"]
    return " and ".join(filter(None, [separator.join(texts[:-1]), *texts[-1:]]))


def _as_words(name: str) -> str:
    return _BETWEEN_WORDS.sub(" ", name).strip().lower()
