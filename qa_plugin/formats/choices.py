"""Yes/no and multiple-choice questions, from JSON objects."""

import re
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Optional

import numpy

from qa_plugin.core.errors import InputError
from qa_plugin.core.scoring import plain
from qa_plugin.core.types import check_limit
from qa_plugin.formats import records
from qa_plugin.formats.records import Record
from qa_plugin.formats.tasks import QUESTION_KEY, Key, question_of

MAX_CHOICES = len(ascii_uppercase)  # each has a letter, and costs a pass through the encoder
MAX_CHOICE_CHARACTERS = 1_000
MAX_CHARACTERS_WITH_CHOICES = 500_000  # of the passage, which is skimmed for each choice

CHOICE_KEYS = {
    **QUESTION_KEY,
    "passage": Key(str, "The text to read", MAX_CHARACTERS_WITH_CHOICES),
    "context": Key(str, "Another name for `passage`"),
    "choices": Key(list, "The possible answers; without any, yes and no", MAX_CHOICES),
}
YES_AND_NO = "yes", "no"

_TRUTH = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_LETTER = re.compile(r"\(?([a-z])[.)]?")
# Left unread, these would turn a question with choices into one of yes or no.
_MISTAKEN_KEYS = "Choices", "choice", "options", "candidates", "endings"


@dataclass(frozen=True, slots=True)
class ChoiceExample:
    """`choices` are as they were listed, and `gold` has those that are right."""

    question: str
    passage: str
    choices: tuple[str, ...] = YES_AND_NO
    id: str | int | None = None
    gold: tuple[str, ...] | None = None

    def options(self) -> list[str]:
        """The distinct choices, sorted, so that their order cannot change even a rounding."""
        spellings = {plain(choice): choice for choice in sorted(self.choices)}
        return [spellings[key] for key in sorted(spellings)]

    @property
    def is_yes_or_no(self) -> bool:
        """Then its `options` are the denial and the affirmation, in that order."""
        return set(map(plain, self.choices)) in ({"no", "yes"}, {"false", "true"})


def choice_example(record: Record, folder: Optional[Path] = None) -> ChoiceExample:
    question = question_of(record)
    passage = "\n\n".join(each.text for each in records.passages_of(record))
    check_limit("a passage with choices", len(passage), MAX_CHARACTERS_WITH_CHOICES)
    example = ChoiceExample(question, passage, _listed(record) or YES_AND_NO, records.id_of(record))
    if len(example.options()) < 2:
        raise InputError(
            "there must be at least two different choices, or none for yes or no; "
            "a spreadsheet has a column for each"
        )
    return example


def choice_gold(record: Record, example: ChoiceExample) -> Optional[tuple[str, ...]]:
    """The choices that `answers` names, or a lone `answer` as in BoolQ."""
    given = records.first_of(record, "answers", "answer")
    if given is None:
        return None
    answers = given if records.is_list(given) else [given]
    texts = [
        _text(each.get("text") if isinstance(each, dict) else each, "an answer") for each in answers
    ]
    listed = bool(_listed(record))
    return tuple(_choice_named(text, example, listed=listed) for text in texts) or None


def _listed(record: Record) -> tuple[str, ...]:
    if record.get("choices") is None:
        if mistaken := [key for key in _MISTAKEN_KEYS if record.get(key) is not None]:
            raise InputError(f'"{mistaken[0]}" should be "choices"')
        return ()
    given = records.get(record, "choices", list)
    check_limit("the list of choices", len(given), MAX_CHOICES, "items")
    choices = []
    for letter, value in zip(ascii_uppercase, given, strict=False):
        choices.append(choice := _text(value, f"choice {letter}"))
        check_limit(f"choice {letter}", len(choice), MAX_CHOICE_CHARACTERS)
    return tuple(choices)


def _text(value: Any, name: str) -> str:
    """Numbers and booleans may stand without quotes."""
    if isinstance(value, Real | numpy.bool_):
        value = "" if str(value) == "nan" else str(value)  # NaN is pandas' empty cell
    if not (text := records.expect(value, str, name).strip()):
        raise InputError(f"{name} is empty")
    return text


def _choice_named(answer: str, example: ChoiceExample, *, listed: bool) -> str:
    """By its text, or else by another word for yes or no, or by its letter."""
    name, choices = plain(answer), example.choices
    by_text = {plain(choice): choice for choice in choices}
    if name in by_text:
        return by_text[name]
    if example.is_yes_or_no and name in _TRUTH:
        return example.options()[_TRUTH[name]]
    if not listed:
        if name in ("0", "1"):
            return example.options()[int(name)]
        raise InputError(f'the answer {answer[:40]!r} is not yes or no, and there are no "choices"')

    # Among choices that are letters themselves, another letter is more likely a slip.
    if (letter := _LETTER.fullmatch(name)) and not any(map(_LETTER.fullmatch, by_text)):
        number = ascii_uppercase.index(letter[1].upper())
        if number < len(choices):
            return choices[number]
    doubt = ", since a number could count from 0 or from 1" if name.isdigit() else ""
    raise InputError(
        f"the answer {answer[:40]!r} is not one of the choices; give a choice's text, "
        f"or its letter from A to {ascii_uppercase[len(choices) - 1]}{doubt}"
    )
