"""A temperature and a curve that make scores mean accuracy, and a threshold for abstaining."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy
from more_itertools import constrained_batches

from qa_plugin.core.errors import located
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.reading.decoder import ScoreCurve, SpanDecoder
from qa_plugin.reading.engine import SpanEngine
from qa_plugin.reading.scorer import QuestionLogits
from qa_plugin.reading.sizes import MAX_PADDED_TOKENS
from qa_plugin.reading.spans import SpanDistribution

CALIBRATED_KEYS = "temperature", "ceiling", "power", "abstain_below", "abstention_ceiling"
TEMPERATURES = numpy.geomspace(1 / 4, 4, 41)
UNTEMPERED = len(TEMPERATURES) // 2
CEILINGS, POWERS = numpy.linspace(1, 0.5, 26).tolist(), numpy.linspace(1, 0.3, 15).tolist()
CURVES = [ScoreCurve(*pair) for pair in product(CEILINGS, POWERS)]


@dataclass
class Calibration:
    """The decoder's new settings, and the calibration error on the data that gave them."""

    temperature: float
    curve: ScoreCurve
    abstain_below: float
    abstention_ceiling: float
    error_before: float
    error_after: float

    def settings(self) -> dict[str, Any]:
        """As a model's config has them."""
        values = self.temperature, *self.curve, self.abstain_below, self.abstention_ceiling
        return dict(zip(CALIBRATED_KEYS, values, strict=True))


def scored(
    engine: SpanEngine, examples: Iterable[Example]
) -> Iterator[tuple[TokenizedExample, QuestionLogits]]:
    def tokenize(example: Example) -> TokenizedExample:
        with located(f"question {example.id}"):
            return engine.tokenize(example)

    for batch in constrained_batches(map(tokenize, examples), MAX_PADDED_TOKENS, strict=False):
        yield from zip(batch, engine.logits(batch), strict=True)


def fit(
    decoder: SpanDecoder, pairs: Iterable[tuple[TokenizedExample, QuestionLogits]]
) -> Calibration:
    """Minimises the log loss of the score as the chance of an exact match, then maximises F1."""
    outcomes = [[outcome(decoder, *pair, heat) for heat in TEMPERATURES] for pair in pairs]
    score, confidence, right, gain = numpy.array(outcomes).T  # each (temperatures, questions)

    scaled = (curve(score) for curve in CURVES)
    fits = numpy.array([numpy.log(numpy.where(right, s, 1 - s).clip(1e-6)).sum(1) for s in scaled])
    level, chosen = numpy.unravel_index(fits.argmax(), fits.shape)
    threshold = best_threshold(confidence[chosen], gain[chosen])
    refused = confidence[chosen] < threshold
    # One more on each side, so that a few abstentions move it little.
    rightly, claimed = (gain[chosen][refused] > 0).sum(), (1 - confidence[chosen][refused]).sum()
    return Calibration(
        float(TEMPERATURES[chosen]),
        CURVES[level],
        threshold,
        min(1.0, float((rightly + 1) / (claimed + 1))),
        calibration_error(score[UNTEMPERED], right[UNTEMPERED]),
        calibration_error(CURVES[level](score[chosen]), right[chosen]),
    )


def outcome(
    decoder: SpanDecoder, example: TokenizedExample, logits: QuestionLogits, temperature: float
) -> tuple[float, float, float, float]:
    """
    The best answer's score and confidence, whether it is right, and the F1 gained by abstaining.
    Where mentions are pooled, the temperature can change which answer is best.
    """
    spans = SpanDistribution(logits, example, temperature)
    (best,), confidence = decoder.rank(spans, example, top_k=1)
    gold = example.example.gold_texts()
    right, f1 = exact_match_and_f1(best.text, gold)
    return best.score or 0.0, confidence, right, (not gold) - f1


def best_threshold(confidence: numpy.ndarray, gain: numpy.ndarray) -> float:
    """The lowest threshold with the most `gain`, summed over the questions that fall below it."""
    levels, level_of = numpy.unique(confidence, return_inverse=True)
    totals = numpy.concatenate([[0], numpy.bincount(level_of, gain).cumsum()])
    between = numpy.concatenate([[0], (levels + numpy.append(levels[1:], 1)) / 2])
    return float(between[totals.argmax()])


def reliability(
    score: numpy.ndarray, right: numpy.ndarray, bins: int = 10
) -> list[tuple[int, float, float]]:
    """The count, mean score and accuracy in each of equally wide bins of score that has any."""
    bin_of = (score * bins).astype(int).clip(max=bins - 1)
    inside = (bin_of == number for number in numpy.unique(bin_of))
    return [(int(rows.sum()), score[rows].mean(), right[rows].mean()) for rows in inside]


def calibration_error(score: numpy.ndarray, right: numpy.ndarray) -> float:
    """The expected gap between score and accuracy."""
    gaps = (count * abs(mean - accuracy) for count, mean, accuracy in reliability(score, right))
    return float(sum(gaps) / len(score))
