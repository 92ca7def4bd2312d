"""What a model saw around its answer, for the report and the server's page."""

from typing import Any

import torch
from allennlp.common.util import JsonDict

from qa_plugin.core.entities import entity_number
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.data.field import QuestionBatch
from qa_plugin.inference.results import probability_keys
from qa_plugin.models.base import QaModel

SHOWN_TOKENS = 400  # for a model without attention maps; with them, their window is shown


def explain(model: QaModel, batch: QuestionBatch, output: dict[str, Any]) -> list[JsonDict]:
    """For each question: the answer's passage, and its tokens near the answer with their odds."""
    examples, keys = batch["examples"], probability_keys(output)
    focus = []
    for row, example in enumerate(examples):
        token = example.first_token(output["answers"][row][0])
        likeliest = int(output["start_probs"][row].argmax()) if keys else 0
        focus.append(likeliest if token is None else token)
    attention = model.attention(batch, focus)

    explanations = []
    for row, (example, token) in enumerate(zip(examples, focus, strict=True)):
        index = example.passage_at(token)
        maps: JsonDict = {}
        passage, (offset, limit) = example.passages[index], example.bounds[index : index + 2]
        first = max(offset, min(token - SHOWN_TOKENS // 2, limit - SHOWN_TOKENS))
        last = min(limit, first + SHOWN_TOKENS)
        if attention:
            first, c2q, q2c = attention[row]
            last = first + len(q2c)
            maps = {
                "question": _question_tokens(example),
                "c2q": _rounded(c2q),
                "q2c": _rounded(q2c),
            }
        shown = range(first - offset, last - offset)
        explanations.append(
            {
                "passage": passage.text,
                "tokens": [passage.text[passage.starts[i] : passage.ends[i]] for i in shown],
                "focus": token - first,
                **{key: _rounded(output[key][row, first:last]) for key in keys},
                **maps,
            }
        )
    return explanations


def _question_tokens(example: TokenizedExample) -> list[str]:
    """A cloze model renumbers entities, so each is named as the passage names it."""
    if all(entity_number(word) is None for word in example.question):
        return list(example.question)
    words = example.words()
    names = {words[i]: example.answer(i, i + 1, 0).text for i in example.mentions()}
    return [names.get(word, word) for word in example.question]


def _rounded(probabilities: torch.Tensor) -> list[Any]:
    """To whole percents, which keeps a report on ten thousand questions small."""
    return ((probabilities.double() * 100).round() / 100).tolist()
