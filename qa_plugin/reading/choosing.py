"""Picking from a closed set of answers: what yes/no, multiple choice and images share."""

from collections.abc import Iterable, Sequence
from typing import Annotated, TypedDict

from qa_plugin.reading.results import Json, ranked_json


class Choice(TypedDict):
    """One entry of the n-best. The server's OpenAPI description is made from these notes."""

    answer: Annotated[str, "One of the possible answers"]
    score: Annotated[float, "Its probability among them"]


def choice_json(
    identifier: str | int | None, options: Sequence[str], probabilities: Iterable[float]
) -> Json:
    """Ties go by the alphabet, so that the order of the options decides nothing."""
    ranked = sorted(zip(options, probabilities, strict=False), key=lambda o: (-o[1], o[0]))
    return ranked_json(identifier, [{"answer": text, "score": score} for text, score in ranked])
