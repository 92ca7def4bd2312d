"""The JSON that a prediction is written as."""

import json
import logging
from collections.abc import Sequence
from typing import Annotated, Any, Optional, TypedDict

from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example
from qa_plugin.reading.decoder import Prediction
from qa_plugin.text.sentences import sentences_around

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
    source: Annotated[str, "From an index: where the passage begins"]
    sentence: Annotated[str, "From an index: the sentence around the answer"]


class Result(RankedAnswer, total=False):
    """The best answer's keys, and the whole n-best."""

    answers: list[RankedAnswer]


def result_json(example: Example, answers: Sequence[Answer]) -> Json:
    """The best answer's keys, and under `answers` those of all."""
    names = {candidate.text: candidate.name for candidate in example.candidates or ()}
    n_best = [
        {**_answer_json(answer, names.get(answer.text)), **_source_json(answer, example)}
        for answer in answers
    ]
    return {
        **_id_json(example.id),
        **n_best[0],
        "best_span_str": answers[0].text,
        "answers": n_best,
    }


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


def _source_json(answer: Answer, example: Example) -> Json:
    """A passage from an index is not the caller's, so say where it is and what it says."""
    passage = example.passages[answer.passage_index]
    if passage.id is None or answer.start is None or answer.end is None:
        return {}
    first, last = sentences_around(passage.text, answer.start, answer.end)
    return {"source": passage.id, "sentence": passage.text[first:last]}
