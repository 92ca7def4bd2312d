"""
A second opinion on a beam: how well does each form account for the question's words?

A decoder that is unsure drops a part of the question, such as "in the smallest state", since a
shorter form is likelier. Translating back, from form to question, shows what it left out.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy
import torch

Pair = tuple[tuple[int, ...], tuple[int, ...]]  # a question's words, and its form's distinct tokens

_KEPT = 16  # of each word's tokens
_ROUNDS = 10
_FLOOR = 1e-3  # a word's probability where no token accounts for it
# Beside the parser's log-probability. Without a cost, more tokens would always account for more.
_WORD_WEIGHT, _TOKEN_COST = 0.6, 0.35


class Lexicon(torch.nn.Module):
    """P(word | token), by IBM Model 1 (Brown et al. 1993)."""

    tokens: torch.Tensor  # (words, _KEPT)
    probabilities: torch.Tensor  # the same

    def __init__(self, words: int) -> None:
        super().__init__()
        self.register_buffer("tokens", torch.zeros(words, _KEPT, dtype=torch.long))
        self.register_buffer("probabilities", torch.zeros(words, _KEPT))

    def fit(self, words: int, pairs: Iterable[Pair]) -> None:
        by_word: list[list[tuple[float, int]]] = [[] for _ in range(words)]
        for (word, token), probability in _translations(Counter(pairs)).items():
            by_word[word].append((probability, token))
        best = [(sorted(own, reverse=True) + [(0.0, 0)] * _KEPT)[:_KEPT] for own in by_word]
        table = torch.tensor(best, device=self.tokens.device)  # (words, _KEPT, 2)
        self.probabilities, self.tokens = table[..., 0].contiguous(), table[..., 1].long()

    def fit_of(self, words: Sequence[int], tokens: Collection[int]) -> float:
        """What to add to a form's log-probability."""
        own = self.tokens[list(words)].cpu().numpy()  # (words, _KEPT)
        probabilities = self.probabilities[list(words)].cpu().numpy()
        best = (probabilities * numpy.isin(own, list(tokens))).max(1)
        return _WORD_WEIGHT * numpy.log(best + _FLOOR).sum() - _TOKEN_COST * len(tokens)


def _translations(pairs: Counter[Pair]) -> dict[tuple[int, int], float]:
    """Expectation maximisation: each word is shared out among its form's tokens."""
    links: dict[tuple[int, int], int] = {}
    link_of, occurrence_of = [], []  # an occurrence is one word of one pair
    weights: list[int] = []
    for (words, tokens), count in pairs.items():
        for word in words:
            link_of += [links.setdefault((word, token), len(links)) for token in tokens]
            occurrence_of += [len(weights)] * len(tokens)
            weights.append(count)
    if not links:
        return {}
    link, occurrence, weight = map(numpy.array, (link_of, occurrence_of, weights))
    token, probability = numpy.array([token for _, token in links]), numpy.ones(len(links))
    for _ in range(_ROUNDS):
        share = probability[link] / numpy.bincount(occurrence, probability[link])[occurrence]
        counts = numpy.bincount(link, share * weight[occurrence])
        probability = counts / numpy.bincount(token, counts)[token]
    return dict(zip(links, probability.tolist(), strict=True))
