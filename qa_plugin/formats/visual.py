"""Questions about an image: lines with `question`, `image` and, for training, `answers`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from qa_plugin.core.errors import InputError
from qa_plugin.formats.pictures import Picture, picture_of
from qa_plugin.formats.records import PASSAGE_KEYS, Record, first_of, id_of
from qa_plugin.formats.tasks import QUESTION_KEY, Key, answers_of, question_of

VISUAL_KEYS = {**QUESTION_KEY, "image": Key(str, "A JPEG, PNG or the like: base64, or a data: URL")}


@dataclass(frozen=True)
class VisualExample:
    """One question. Any of `gold` is right; it is None when unlabelled."""

    question: str
    picture: Picture
    id: str | int | None = None
    gold: Optional[tuple[str, ...]] = None


def visual_example(record: Record, folder: Optional[Path]) -> VisualExample:
    if first_of(record, *PASSAGE_KEYS) is not None and record.get("image") is None:
        raise InputError('this model reads no passage; give it an "image"')
    question = question_of(record)
    return VisualExample(question, picture_of(record.get("image"), folder), id_of(record))


def visual_gold(record: Record, _: VisualExample) -> Optional[tuple[str, ...]]:
    answers = answers_of(record)
    if answers == ():
        raise InputError("it has no answer, and a question about an image needs one")
    return answers
