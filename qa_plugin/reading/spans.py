"""One distribution over the spans of a whole question, across its windows and passages."""

from collections.abc import Iterable, Iterator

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
        That the answer starts where one of these spans does, and ends where one does. For mentions
        of one text, any such pair means that text. Adding up their own probabilities would give
        n mentions only 1/n of what one alone gets.
        """
        starts, ends = zip(*mentions, strict=True)
        chance = sum(numpy.exp(self.start[list(set(starts))]).tolist())
        if self.has_end:
            chance *= sum(numpy.exp(self.end[[end - 1 for end in set(ends)]]).tolist())
        return min(1.0, chance)

    def ranked(self, max_tokens: int) -> Iterator[Span]:
        """All spans of up to `max_tokens` within one passage, the likeliest first."""
        width = min(max_tokens, len(self.start)) if self.has_end else 1
        # The ends are laid out with a gap after each passage, which no span can reach across.
        passage_of = numpy.repeat(numpy.arange(len(self._lengths)), self._lengths)
        position = numpy.arange(len(self.start)) + width * passage_of
        spaced = numpy.full(position[-1] + width, -numpy.inf)
        spaced[position] = self.end
        ends_after = sliding_window_view(spaced, width)  # (positions, width), not a copy

        # The n best spans begin at the n starts whose best spans are best.
        best_from = self.start + ends_after.max(1)[position]
        promising = numpy.argsort(-best_from, kind="stable")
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
