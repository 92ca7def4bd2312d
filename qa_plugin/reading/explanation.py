"""What a model saw around its answer, for the report and the server's page."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, Optional

import numpy

from qa_plugin.core.entities import entity_number
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.decoder import Prediction
from qa_plugin.reading.engine import Attention, Engine, Examples
from qa_plugin.reading.results import Json

SHOWN_TOKENS = 400  # for a model without attention maps; with them, their window is shown


def explain(engine: Engine, examples: Examples, predictions: Sequence[Prediction]) -> list[Json]:
    """For each question: the answer's passage, and its tokens near the answer with their odds."""
    focus = list(map(_focus, examples, predictions))
    maps: Any = engine.attention(examples, focus) or repeat(None)
    return list(map(_explanation, examples, predictions, focus, maps))


def _focus(example: TokenizedExample, prediction: Prediction) -> int:
    """The answer's first token or, if it has none, the likeliest start."""
    if prediction.answers[0].start is not None:
        return example.tokens_of(prediction.answers[0])[0]
    return int(numpy.argmax(prediction.token_probs.get("start_probs", 0)))


def _explanation(
    example: TokenizedExample, prediction: Prediction, focus: int, attention: Optional[Attention]
) -> Json:
    index = example.passage_at(focus)
    opening, close = example.bounds[index : index + 2]
    first = max(opening, min(focus - SHOWN_TOKENS // 2, close - SHOWN_TOKENS))
    last = min(close, first + SHOWN_TOKENS)
    maps = {}
    if attention:
        first, last = attention.first, attention.first + len(attention.q2c)
        maps = {
            "question": _question_tokens(example),
            "c2q": _rounded(attention.c2q),
            "q2c": _rounded(attention.q2c),
        }
    return {
        "passage": example.passages[index].text,
        "tokens": [example.text(token, token + 1) for token in range(first, last)],
        "focus": focus - first,
        "answer_tokens": _answer_tokens(example, prediction, first, last),
        **{key: _rounded(probs[first:last]) for key, probs in prediction.token_probs.items()},
        **maps,
    }


def _answer_tokens(
    example: TokenizedExample, prediction: Prediction, first: int, last: int
) -> list[int]:
    """Which of the tokens shown are the answer's. An abstention has none."""
    if prediction.answers[0].start is None:
        return []
    start, end = example.tokens_of(prediction.answers[0])
    return [token - first for token in range(max(start, first), min(end, last))]


def _question_tokens(example: TokenizedExample) -> list[str]:
    """A cloze model renumbers entities, so each is named as the passage names it."""
    if all(entity_number(word) is None for word in example.question):
        return list(example.question)
    words = example.words()
    names = {words[token]: example.text(token, token + 1) for token in example.entities()}
    return [names.get(word, word) for word in example.question]


def _rounded(probabilities: numpy.ndarray) -> list[Any]:
    """To whole percents, which keeps a report on ten thousand questions small."""
    return probabilities.astype(float).round(2).tolist()
