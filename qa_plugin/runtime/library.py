"""A user's documents, ready to be asked: their index, the reranker, and a watch on their files."""

from dataclasses import replace
from typing import Optional

from qa_plugin.core.alignment import Span
from qa_plugin.core.types import Answer, Example, Passage
from qa_plugin.documents.abstaining import judged
from qa_plugin.documents.answers import answers_from, merged, numbers_in_headings
from qa_plugin.documents.building import Progress, open_index
from qa_plugin.documents.labels import heading_around, in_context
from qa_plugin.documents.ranking import Found, find
from qa_plugin.documents.sources import Source, Watch
from qa_plugin.documents.types import DocumentPassage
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
        """
        The example with at most `count` passages, and what else is known of them. Each is read
        after its title and headings, which often hold the question's subject.
        """
        found = find(self.index, self._reranker, example.question, count)
        passages = (
            # A candidate that is only in a heading would have no place in its passage.
            Passage(p.text if example.candidates else in_context(p), prior=-PRIOR_WEIGHT * lag)
            for p, _, lag in found.ranked
        )
        return replace(example, passages=tuple(passages)), found

    def answers(
        self, example: Example, found: Found, prediction: Prediction, engine: Engine
    ) -> list[Answer]:
        """Their offsets count in the example's passages. The reader's own abstention is ignored."""
        labels = _label_lengths(example, found)
        read = [
            replace(span, score=engine.probability(span.score or 0.0))
            for span in prediction.answers
            if span.text.strip(".,;:")
        ]
        spans = [
            _shifted(span, -labels[span.passage_index])
            for span in read
            if span.end is None or span.end > labels[span.passage_index]
        ]
        answers = (
            merged(spans) if example.candidates else answers_from(example.question, found, spans)
        )
        placed = [_shifted(answer, labels[answer.passage_index]) for answer in answers]
        if not example.candidates:
            placed = merged([*placed, *numbers_in_headings(example.question, found, read)])
        return judged(example.question, found, placed, may_abstain=self._may_abstain)

    def result(self, example: Example, found: Found, answers: list[Answer]) -> Json:
        """The passages are not the caller's, so each answer says where it stands."""
        labels = _label_lengths(example, found)
        shown = [_placed(example.question, found, labels, answer) for answer in answers]
        result = result_json(example, *zip(*shown, strict=True))
        if changed := self._watch.changed():
            which = changed[0] + (f" and {len(changed) - 1:,} more" if changed[1:] else "")
            result["warning"] = f"The index is stale: {which} changed since. Index them again."
        return result


def _label_lengths(example: Example, found: Found) -> list[int]:
    """How many characters were read before each passage's own."""
    pairs = zip(example.passages, found.ranked, strict=True)
    return [len(read.text) - len(ranked.passage.text) for read, ranked in pairs]


def _shifted(answer: Answer, by: int) -> Answer:
    if answer.start is None or answer.end is None:
        return answer
    return replace(answer, start=max(0, answer.start + by), end=answer.end + by)


def _placed(question: str, found: Found, labels: list[int], answer: Answer) -> tuple[Answer, Json]:
    """The answer with offsets in its own passage or heading, and where that stands."""
    if answer.start is None or answer.end is None:
        return answer, {}
    passage, first = found.ranked[answer.passage_index].passage, labels[answer.passage_index]
    if answer.end <= first and (heading := heading_around(passage, (answer.start, answer.end))):
        passage, first = heading
    span = answer.start - first, answer.end - first
    return _shifted(answer, -first), _place(question, passage, span)


def _place(question: str, passage: DocumentPassage, span: Span) -> Json:
    first, last = Widener(question, passage).sentence(span)
    return {
        "source": passage.source_at(span[0]),
        "file": passage.file,
        "line": passage.line_at(span[0]),
        "page": passage.page,
        "heading": passage.headings[-1] if passage.headings else passage.title,
        "sentence": passage.text[first:last],
        "passage": passage.text,
    }
