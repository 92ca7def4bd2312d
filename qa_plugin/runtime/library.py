"""A user's documents, ready to be asked: their index, the reranker, and a watch on their files."""

import math
from dataclasses import replace
from typing import Optional

from qa_plugin.core.types import Answer, Example, Passage
from qa_plugin.documents.answers import answers_from
from qa_plugin.documents.building import Progress, open_index
from qa_plugin.documents.ranking import Found, find
from qa_plugin.documents.sources import Source, Watch
from qa_plugin.documents.widening import Widener
from qa_plugin.reading.decoder import Prediction
from qa_plugin.reading.engine import Engine
from qa_plugin.reading.results import Json, result_json
from qa_plugin.runtime.reranker import Reranker

PRIOR_WEIGHT = 0.5  # a passage's lag then counts as much as the start and end logits together
SPANS_FOR_EACH_ANSWER = 12  # most of a reader's best spans overlap, and become one answer


class Library:
    """It finds a question's passages, and makes the result of what a reader found in them."""

    def __init__(
        self, source: Source, *, may_abstain: bool = True, progress: Optional[Progress] = None
    ) -> None:
        self.index = open_index(source, progress)
        self._may_abstain = may_abstain
        self._reranker = Reranker()
        self._watch = Watch(self.index.paths, self.index.files)

    def search(self, example: Example, count: int) -> tuple[Example, Found]:
        """The example with at most `count` passages, and what else is known of them."""
        found = find(self.index, self._reranker, example.question, count)
        passages = (Passage(p.text, prior=-PRIOR_WEIGHT * lag) for p, _, lag in found.ranked)
        return replace(example, passages=tuple(passages)), found

    def answers(
        self, example: Example, found: Found, prediction: Prediction, engine: Engine
    ) -> list[Answer]:
        """Readers differ in when they abstain, so that is undone here, and decided anew."""
        answered = math.prod(float(probs.sum()) for probs in prediction.token_probs.values())
        spans = [
            replace(
                span,
                score=min(1.0, engine.probability(span.score or 0.0) / answered)
                if answered
                else 0.0,
            )
            for span in prediction.answers
            if span.text.strip(".,;:")
        ]
        return answers_from(example, found, spans, may_abstain=self._may_abstain)

    def result(self, example: Example, found: Found, answers: list[Answer]) -> Json:
        """The passages are not the caller's, so each answer says where it stands."""
        places = [_place(example.question, found, answer) for answer in answers]
        result = result_json(example, answers, places)
        if changed := self._watch.changed():
            which = changed[0] + (f" and {len(changed) - 1:,} more" if changed[1:] else "")
            result["warning"] = f"The index is stale: {which} changed since. Index them again."
        return result


def _place(question: str, found: Found, answer: Answer) -> Json:
    if answer.start is None or answer.end is None:
        return {}
    passage = found.ranked[answer.passage_index].passage
    first, last = Widener(question, passage).sentence((answer.start, answer.end))
    return {
        "source": passage.source_at(answer.start),
        "file": passage.file,
        "line": passage.line_at(answer.start),
        "page": passage.page,
        "heading": passage.headings[-1] if passage.headings else passage.title,
        "sentence": passage.text[first:last],
        "passage": passage.text,
    }
