"""One distribution over the spans of a whole question, across its windows and passages."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy
from numpy.lib.stride_tricks import sliding_window_view

from qa_plugin.core.alignment import Span
from qa_plugin.core.errors import NOT_NUMBERS, InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.scorer import QuestionLogits


class SpanDistribution:
    """
    P(span) = p_start[first token] · p_end[last token] (Seo et al. 2017). The null competes in
    both softmaxes. A model of one-token answers has no p_end.

    `start` and `end` are log-probabilities, (passage tokens,); `null` is P(no answer).
    """

    def __init__(
        self, logits: QuestionLogits, example: TokenizedExample, temperature: float = 1.0
    ) -> None:
        self._lengths = [len(passage) for passage in example.passages]
        scores = numpy.empty((logits.tokens.shape[1], len(example) + 1))  # (2, tokens and null)
        scores[:, :-1] = logits.tokens.T
        scores[:, -1] = -numpy.inf if logits.null is None else logits.null
        if any(priors := [passage.prior for passage in example.example.passages]):
            scores[:, :-1] += numpy.repeat(priors, self._lengths)
        highest = scores.max(1, keepdims=True)
        if not (numpy.isfinite(highest).all() and numpy.isfinite(logits.tokens.max(0)).all()):
            raise InputError(NOT_NUMBERS)
        scores -= highest
        scores /= temperature
        scores -= numpy.log(numpy.exp(scores).sum(1, keepdims=True))

        self.has_end = len(scores) == 2
        self.start = scores[0, :-1]
        self.end = scores[1, :-1] if self.has_end else numpy.zeros_like(self.start)
        self.null = float(numpy.exp(scores[:, -1].sum()))

    def probability(self, mentions: Iterable[Span]) -> float:
        """
        Of a text with these mentions: (Σ √P(mention))². Both softmaxes divide their mass among n
        equal mentions, so each gets 1/n² of what one alone would, and a plain sum only 1/n.
        """
        starts, ends = numpy.fromiter(chain.from_iterable(mentions), "int32").reshape(-1, 2).T
        softmaxes = 1 + self.has_end
        shares = numpy.exp((self.start[starts] + self.end[ends - 1]) / softmaxes)
        return min(1.0, float(shares.sum()) ** softmaxes)

    def ranked(self, max_tokens: int) -> Iterator[Span]:
        """All spans of up to `max_tokens` within one passage, the likeliest first."""
        width = min(max_tokens, len(self.start)) if self.has_end else 1
        # The ends are laid out with a gap after each passage, which no span can reach across.
        position = numpy.arange(len(self.start), dtype=numpy.int32)
        position += numpy.repeat(width * numpy.arange(len(self._lengths)), self._lengths)
        spaced = numpy.full(position[-1] + width, -numpy.inf)
        spaced[position] = self.end
        ends_after = sliding_window_view(spaced, width)  # (positions, width), not a copy

        # The n best spans begin at the n starts whose best spans are best.
        promising = numpy.argsort(-ends_after.max(1)[position] - self.start, kind="stable")
        given, wanted = 0, 16
        while True:
            starts = promising[:wanted]
            band = (self.start[starts, None] + ends_after[position[starts]]).ravel()
            order = numpy.argsort(-band, kind="stable")[given:wanted]
            order = order[band[order] > -numpy.inf]
            first = starts[order // width]
            yield from zip(first.tolist(), (first + order % width + 1).tolist(), strict=True)
            if given + len(order) < wanted:
                return
            given, wanted = wanted, 4 * wanted
