"""The JSON that a prediction is written as."""

import json
import logging
from collections.abc import Sequence
from typing import Annotated, Any, Optional, TypedDict

from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example
from qa_plugin.reading.decoder import Prediction

logger = logging.getLogger(__name__)

Json = dict[str, Any]


class RankedAnswer(TypedDict, total=False):
    """One entry of the n-best. The server's OpenAPI description is made from these notes."""

    answer: Annotated[str, "Empty if the model abstains"]
    start: Annotated[Optional[int], "In Unicode code points"]
    end: Annotated[Optional[int], "Exclusive"]
    score: Annotated[float, "From 0 to 1"]
    passage_index: Annotated[Optional[int], "Which of the passages holds it"]
    name: Annotated[str, "Cloze: the entity's real name"]
    source: Annotated[str, "From an index: the file, with the answer's page or line"]
    file: Annotated[str, "From an index: its name, from the indexed folder on"]
    line: Annotated[Optional[int], "From an index: where the answer starts, if the file has lines"]
    page: Annotated[Optional[int], "From an index: in a PDF"]
    heading: Annotated[str, "From an index: the nearest above the answer, or else the title"]
    sentence: Annotated[str, "From an index: the sentence around the answer"]
    passage: Annotated[str, "From an index: the text that `start` and `end` count in"]


class Result(RankedAnswer, total=False):
    """The best answer's keys, and the whole n-best."""

    answers: list[RankedAnswer]
    warning: str  # from an index whose documents have changed


def result_json(example: Example, answers: Sequence[Answer], places: Sequence[Json] = ()) -> Json:
    """The best answer's keys, and under `answers` those of all. `places` has more keys for each."""
    names = {candidate.text: candidate.name for candidate in example.candidates or ()}
    n_best = [
        {**_answer_json(answer, names.get(answer.text)), **place}
        for answer, place in zip(answers, places or [{}] * len(answers), strict=True)
    ]
    return {
        **_id_json(example.id),
        **n_best[0],
        "best_span_str": answers[0].text,
        "answers": n_best,
    }


def ranked_json(identifier: str | int | None, n_best: list[Json]) -> Json:
    """The same for a task whose answer is no span."""
    return {**_id_json(identifier), **n_best[0], "answers": n_best}


def error_json(error: InputError, identifier: str | int | None) -> Json:
    return {**_id_json(identifier), "error": str(error)}


def token_json(example: TokenizedExample, prediction: Prediction) -> Json:
    """Each token's offsets, and whatever probabilities the model has for it."""
    offsets = [[*span] for p in example.passages for span in zip(p.starts, p.ends, strict=True)]
    return {"tokens": offsets, **{key: p.tolist() for key, p in prediction.token_probs.items()}}


def json_line(result: Json) -> str:
    return json.dumps(result, allow_nan=False) + "\n"


def answer_line(result: Json) -> str:
    """Only the answer. A fault leaves its line empty and goes to the log."""
    if "error" in result:
        logger.error(result["error"])
    return " ".join(result.get("answer", "").split()) + "\n"


def _id_json(identifier: str | int | None) -> Json:
    return {} if identifier is None else {"id": identifier}


def _answer_json(answer: Answer, name: Optional[str]) -> Json:
    return {
        "answer": answer.text,
        **({"name": name} if name else {}),
        "start": answer.start,
        "end": answer.end,
        "score": answer.score,
        "passage_index": None if answer.start is None else answer.passage_index,
    }
