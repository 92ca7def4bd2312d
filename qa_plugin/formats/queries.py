"""Questions of a database. For training, each has its SQL `query` or only its `answers`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, Optional, TypedDict

from qa_plugin.core.types import check_limit
from qa_plugin.formats import records
from qa_plugin.formats.records import Record
from qa_plugin.formats.tasks import QUESTION_KEY, Task, answers_of, question_of

MAX_QUERY_CHARACTERS = 5_000
FORM_TOKENS, PLACES = "form_tokens", "places"  # the vocabulary's namespaces, beside the words


class Gold(NamedTuple):
    """If there is a `query`, its rows are the answers."""

    query: Optional[str]
    answers: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class QueryExample:
    """One question. `gold` is None when it is unlabelled."""

    question: str
    id: str | int | None = None
    gold: Optional[Gold] = None


class QueryAnswer(TypedDict):
    """One entry of the n-best. The server's OpenAPI description is made from these notes."""

    answer: Annotated[str, "The rows in words; empty if the model abstains"]
    rows: Annotated[list, "What the query gave, as lists of values"]
    columns: Annotated[list, "The name of each value of a row"]
    truncated: Annotated[bool, "There are more rows than are given"]
    query: Annotated[Optional[str], "Its SQL, which runs as it is shown"]
    score: Annotated[float, "From 0 to 1"]


def _parse(record: Record, folder: Optional[Path]) -> QueryExample:
    return QueryExample(question_of(record), records.id_of(record))


def _gold(record: Record, example: QueryExample) -> Optional[Gold]:
    if record.get("query") is not None and (query := records.get(record, "query", str).strip()):
        check_limit("the query", len(query), MAX_QUERY_CHARACTERS)
        return Gold(query)
    answers = answers_of(record)
    return None if answers is None else Gold(None, answers)


QUERIES = Task(
    page="database.html",
    keys=QUESTION_KEY,
    sample={"question": "How long is Heron Loop?"},
    answer=QueryAnswer,
    parse=_parse,
    gold=_gold,
    gold_columns=("query",),
)
