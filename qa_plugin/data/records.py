"""Examples from JSON objects, for data files and prediction input alike."""

import json
from typing import Any, TypeVar

from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Answer, Candidate, Example, Passage
from qa_plugin.data.files import check_text

T = TypeVar("T")
Record = dict[str, Any]

PASSAGE_KEYS = "passage", "context", "passages"
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object", bool: "a boolean"}


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise InputError(f"not JSON ({error.msg} at {line}column {error.colno})") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or holds an endless number") from None


def expect(value: Any, kind: type[T], name: str) -> T:
    if value is None:
        raise InputError(f"{name} is missing")
    if kind is int and isinstance(value, float) and value.is_integer():  # as pandas writes them
        value = int(value)
    if type(value) is not kind:
        raise InputError(f"{name} must be {_KINDS[kind]}, not {repr(value)[:40]}")
    if isinstance(value, str):
        check_text(value)
    return value


def get(record: Record, key: str, kind: type[T]) -> T:
    return expect(record.get(key), kind, f'"{key}"')


def id_of(record: Record) -> str | int | None:
    identifier = record.get("id", record.get("qid"))
    if identifier is None or type(identifier) is int:
        return identifier
    return expect(identifier, str, '"id"')


def passages_of(record: Record) -> tuple[Passage, ...]:
    keys = [key for key in PASSAGE_KEYS if record.get(key) is not None]
    if not keys and "data" in record:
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
        texts, starts = get(answers, "text", list), get(answers, "answer_start", list)
        if len(texts) != len(starts):
            raise InputError('"text" and "answer_start" differ in length')
        answers = [{"text": t, "answer_start": s} for t, s in zip(texts, starts, strict=True)]
    return (*map(_answer, expect(answers, list, '"answers"')), *_detected(record, passages))


def _answer(answer: Any) -> Answer:
    if not isinstance(answer, dict):
        answer = {"text": answer}
    text = get(answer, "text", str)
    if not text.strip():
        raise InputError("an answer is empty; an unanswerable question has an empty list")
    if answer.get("answer_start") is None:
        return Answer(text)
    start = get(answer, "answer_start", int)
    index = expect(answer.get("passage_index", 0), int, '"passage_index"')
    return Answer(text, start, start + len(text), index)


def _detected(record: Record, passages: tuple[Passage, ...]) -> list[Answer]:
    """MRQA's places, whose ends are inclusive."""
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
