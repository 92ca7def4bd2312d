"""Requests and results for OpenAPI, made from the tables that parse and type them."""

from typing import Any, Optional, get_args

from qa_plugin.formats.requests import EXAMPLE_KEYS, OPTION_KEYS
from qa_plugin.formats.tasks import Key, Task
from qa_plugin.reading.results import RankedAnswer

Schema = dict[str, Any]


def _field(kind: str | list[str], description: str, **more: Any) -> Schema:
    return {"type": kind, "description": description, **more}


def _list(items: Schema, description: str, **more: Any) -> Schema:
    return _field("array", description, items=items, **more)


def _object(properties: dict[str, Schema], *required: str, **more: Any) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required), **more}


def _body(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_ID = _field(["string", "integer"], "Given back with the answer")

_KINDS: dict[Any, Any] = {
    str: "string",
    float: "number",
    int: "integer",
    bool: "boolean",
    list: "array",
    Optional[int]: ["integer", "null"],
    Optional[str]: ["string", "null"],
}
_LIMITS = {str: "maxLength", list: "maxItems", int: "maximum"}


def _request_key(key: Key) -> Schema:
    limit = {_LIMITS[key.kind]: key.limit} if key.limit else {}
    more: Any = {list: {"items": _TEXT}, int: {"minimum": 1}}.get(key.kind, {})
    return _field(_KINDS[key.kind], key.meaning, **limit, **more)


def _question(keys: dict[str, Key], example: dict[str, Any]) -> Schema:
    described = {name: _request_key(key) for name, key in keys.items()}
    return _object({"id": _ID, **described}, "question", example=example)


def _result(answer: Any, more: dict[str, Schema], *required: str) -> Schema:
    """`answer` is the TypedDict of one entry of the n-best."""
    keys = {
        key: _field(_KINDS[kind], description)
        for key, hint in answer.__annotations__.items()
        for kind, description in [get_args(hint)]
    }
    n_best = _list(_object(keys), "The n-best")
    return _object({"id": _ID, **keys, "answers": n_best, **more}, *required, "answers")


_SPAN_QUESTION = _question(
    EXAMPLE_KEYS | OPTION_KEYS,
    {"question": "Who rang?", "passage": "Ida slept while Bo rang twice."},
)
_SPAN_RESULT = _result(
    RankedAnswer,
    {
        "best_span_str": _field("string", "The same as `answer`"),
        "warning": _field("string", "From an index: its documents have changed since"),
        "tokens": _list(_list(_NUMBER, "Start and end"), "Each token's offsets"),
        "start_probs": _list(_NUMBER, "For each token"),
        "end_probs": _list(_NUMBER, "For each token"),
        "explanation": _field("object", "Tokens near the answer, their odds and attention"),
    },
    *("answer", "start", "end", "score"),
)
_REFUSALS = {
    400: "The body is not JSON in UTF-8, or the host name is not the server's",
    413: "The body is over the server's limit",
    422: "The question cannot be answered as it is",
    429: "The queue is full; try again",
    503: "The server is stopping",
}


def answer_operation(task: Optional[Task]) -> Schema:
    question, result = _SPAN_QUESTION, _SPAN_RESULT
    if task:
        options = {name: OPTION_KEYS[name] for name in ("top_k", "explain")}
        question = _question(task.keys | options, task.sample)
        explanation = _field("object", "What the model attended to, if it can say")
        result = _result(task.answer, {"explanation": explanation}, "answer", "score")
    return {
        "requestBody": {**_body("One question", question), "required": True},
        "responses": {
            "200": _body("The answer", result),
            **{
                str(status): _body(meaning, _object({"id": _ID, "error": _TEXT}, "error"))
                for status, meaning in _REFUSALS.items()
            },
        },
    }
