"""One distribution over the spans of a whole question, across its windows and passages."""

import math
from collections.abc import Iterable, Iterator

import numpy

from qa_plugin.core.alignment import Span
from qa_plugin.core.errors import NOT_NUMBERS, InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.scorer import QuestionLogits
from qa_plugin.text.stand_ins import StandInExample, mention_logits

_LEAST_POSSIBLE = numpy.finfo(float).min


class SpanDistribution:
    """
    P(span) = p_start[first token] · p_end[last token] (Seo et al. 2017). The null competes in
    both softmaxes. A model of one-token answers has no p_end.

    `start` and `end` are log-probabilities, (passage tokens,); `null` is P(no answer).
    """

    def __init__(
        self, logits: QuestionLogits, example: TokenizedExample, temperature: float = 1.0
    ) -> None:
        if isinstance(example, StandInExample):
            logits = QuestionLogits(mention_logits(logits.tokens, example.priors), None)
        self._lengths = [len(passage) for passage in example.passages]
        scores = numpy.empty((logits.tokens.shape[1], len(example) + 1))  # (2, tokens and null)
        scores[:, :-1] = logits.tokens.T
        scores[:, -1] = -numpy.inf if logits.null is None else logits.null
        if any(priors := [passage.prior for passage in example.example.passages]):
            scores[:, :-1] += numpy.repeat(priors, self._lengths)
        highest = scores[:, :-1].max(1, keepdims=True)
        if not math.isfinite(highest.sum()) or not scores[:, -1].sum() < math.inf:
            raise InputError(NOT_NUMBERS)
        highest = numpy.maximum(highest, scores[:, -1:])
        scores -= highest
        scores /= temperature
        scores -= numpy.log(numpy.exp(scores).sum(1, keepdims=True))

        self.has_end = len(scores) == 2
        self.start = scores[0, :-1]
        self.end = scores[1, :-1] if self.has_end else numpy.zeros_like(self.start)
        self.null = math.exp(scores[:, -1].sum())

    def probability(self, mentions: Iterable[Span]) -> float:
        """
        Of a text with these mentions: (Σ √P(mention))². Both softmaxes divide their mass among n
        equal mentions, so each gets 1/n² of what one alone would, and a plain sum only 1/n.
        """
        softmaxes, start, end = 1 + self.has_end, self.start.item, self.end.item
        shares = (math.exp((start(first) + end(last - 1)) / softmaxes) for first, last in mentions)
        return min(1.0, sum(shares) ** softmaxes)

    def ranked(self, max_tokens: int) -> Iterator[Span]:
        """All spans of up to `max_tokens` within one passage, the likeliest first."""
        width = min(max_tokens, len(self.start)) if self.has_end else 1
        # The ends are laid out with a gap, which no span can reach across, after each passage and
        # wherever text was not read.
        read = self.start > -numpy.inf
        after_gap = numpy.concatenate([[False], read[:-1] > read[1:], [False]])
        after_gap[numpy.cumsum(self._lengths)] = True
        position = numpy.arange(len(read)) + width * after_gap[:-1].cumsum()
        spaced = numpy.full(position[-1] + width, -numpy.inf)
        spaced[position] = self.end
        # (width, positions): the ends within reach of each start. It is a view, and takes no room.
        ends = numpy.ndarray((width, position[-1] + 1), float, spaced, strides=spaced.strides * 2)

        # The n best spans begin at the n starts whose best spans are best, and are no worse.
        best_from = self.start + ends.max(0)[position]
        promising = (-best_from).argsort(kind="stable")
        given, wanted = 0, 8
        while True:
            starts = promising[:wanted]
            band = (self.start[starts] + ends[:, position[starts]]).T.ravel()
            least = best_from[starts[-1]] if len(starts) == wanted else -numpy.inf
            (good,) = (band >= max(least, _LEAST_POSSIBLE)).nonzero()
            order = good[(-band[good]).argsort(kind="stable")[given:wanted]].tolist()
            for row, length in (divmod(index, width) for index in order):
                yield starts.item(row), starts.item(row) + length + 1
            if given + len(order) < wanted:
                return
            given, wanted = wanted, 4 * wanted
