"""Examples from JSON objects, for data files and prediction input alike."""

import json
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import check_line, check_text
from qa_plugin.core.types import Answer, Candidate, Example, Passage

T = TypeVar("T")
Record = dict[str, Any]

PASSAGE_KEYS = "passage", "context", "passages"
_NO_ANSWER = {"text": "", "answer_start": -1}
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object", bool: "a boolean"}


def parse_json(text: str) -> Any:
    check_line(text)
    try:
        return json.loads(text, strict=False)  # a raw tab or NUL in a string is only text
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise InputError(f"not JSON ({error.msg} at {line}column {error.colno})") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or holds an endless number") from None


def expect(value: Any, kind: type[T], name: str) -> T:
    """`value` as a plain `kind`. It may also be its equal from NumPy or pandas."""
    if value is None:
        raise InputError(f"{name} is missing")
    if type(value) is not kind:
        value = _plain(value)
    if type(value) is not kind:
        raise InputError(f"{name} must be {_KINDS[kind]}, not {repr(value)[:40]}")
    if isinstance(value, str):
        check_text(value)
    return value


def is_list(value: Any) -> bool:
    """Any ordered collection or generator of things, which a text is not."""
    is_one = isinstance(value, str | bytes | Mapping | set) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_one


def _plain(value: Any) -> Any:
    if isinstance(value, numpy.generic | numpy.ndarray):
        value = value.tolist()
    if isinstance(value, float) and value.is_integer():  # as pandas writes whole numbers
        return int(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if is_list(value) else value


def get(record: Record, key: str, kind: type[T]) -> T:
    return expect(record.get(key), kind, f'"{key}"')


def first_of(record: Record, *keys: str) -> Any:
    """The value of the first of these keys that is there, or None."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def id_of(record: Record) -> str | int | None:
    """MRQA's records have both keys, and its scorer knows only `qid`."""
    identifier = first_of(record, "qid", "id")
    if _is_missing(identifier):
        return None
    if isinstance(identifier, Real):
        return expect(identifier, int, '"id"')
    return expect(identifier, str, '"id"')


def _is_missing(value: Any) -> bool:
    """pandas writes NaN for an empty cell."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def id_if_any(value: Any) -> str | int | None:
    """For an error line, which names its question however faulty that is."""
    try:
        return id_of(expect(value, dict, "a question"))
    except InputError:
        return None


def passages_of(record: Record) -> tuple[Passage, ...]:
    """Under whichever of `PASSAGE_KEYS` the record has them."""
    keys = [key for key in PASSAGE_KEYS if record.get(key) is not None]
    if not keys and "data" in record and "question" not in record:
        raise InputError("this is a whole SQuAD file; predict reads it with --use-dataset-reader")
    if len(keys) != 1:
        raise InputError('give exactly one of "passage", "context" and "passages"')
    if keys != ["passages"]:
        return (Passage(get(record, keys[0], str)),)
    return tuple(Passage(expect(text, str, "a passage")) for text in get(record, "passages", list))


def example_of(
    record: Record, passages: tuple[Passage, ...], gold: tuple[Answer, ...] | None = None
) -> Example:
    candidates = None
    if record.get("candidates") is not None:
        names = get(record, "candidates", list)
        candidates = tuple(Candidate(expect(name, str, "a candidate").strip()) for name in names)
    return Example(get(record, "question", str), passages, gold, id_of(record), candidates)


def gold_of(record: Record, passages: tuple[Passage, ...]) -> tuple[Answer, ...] | None:
    """The answers as SQuAD, Hugging Face `datasets` or MRQA write them."""
    if record.get("is_impossible") is True:
        return ()
    answers = record.get("answers")
    if answers is None:
        if "answer" in record:
            raise InputError('"answer" should be "answers", a list')
        return None
    if isinstance(answers, dict):
        texts = get(answers, "text", list)
        starts = get({"answer_start": [None] * len(texts), **answers}, "answer_start", list)
        if len(texts) != len(starts):
            raise InputError('"text" and "answer_start" differ in length')
        answers = [{"text": t, "answer_start": s} for t, s in zip(texts, starts, strict=True)]
    given = (each for each in expect(answers, list, '"answers"') if each != _NO_ANSWER)
    return (*map(_answer, given), *_detected(record, passages))


def _answer(answer: Any) -> Answer:
    if not isinstance(answer, dict):
        answer = {"text": answer}
    text = get(answer, "text", str)
    if not text.strip():
        raise InputError("an answer is empty; an unanswerable question has an empty list")
    start = -1 if _is_missing(answer.get("answer_start")) else get(answer, "answer_start", int)
    if start < 0:  # what `str.find` gave whoever made the file
        return Answer(text)
    index = expect(answer.get("passage_index", 0), int, '"passage_index"')
    return Answer(text, start, start + len(text), index)


def _detected(record: Record, passages: tuple[Passage, ...]) -> list[Answer]:
    """MRQA's spans, whose ends are inclusive."""
    answers = []
    for detected in expect(record.get("detected_answers", []), list, '"detected_answers"'):
        for span in get(expect(detected, dict, "a detected answer"), "char_spans", list):
            ends = [expect(end, int, "a span's end") for end in expect(span, list, "a span")]
            if (
                len(ends) != 2
                or not passages
                or not 0 <= ends[0] <= ends[1] < len(passages[0].text)
            ):
                raise InputError(f"the span {span} is reversed or outside the passage")
            answers.append(Answer(passages[0].text[ends[0] : ends[1] + 1], ends[0], ends[1] + 1))
    return answers
