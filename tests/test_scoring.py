import gzip
import json
import random

import pytest
from allennlp_models.rc.tools import squad as official

from qa_plugin.core.merging import merge_by_text
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.types import Answer
from qa_plugin.data.readers import SquadReader
from tests.support import real_data


def test_scores_equal_those_of_allennlp_models():
    generator = random.Random(0)
    words = [
        "The",
        "a",
        "an",
        "theatre",
        "Oslo",
        "oslo,",
        "1,932",
        "(x)",
        "Łódź",
        "“hi”",
        "it's",
        "-",
    ]

    def phrase():
        return " ".join(generator.choices(words, k=generator.randint(0, 4)))

    for _ in range(2000):
        prediction, gold = phrase(), [phrase() + " x" for _ in range(generator.randint(1, 3))]
        metrics = official.compute_exact, official.compute_f1
        expected = [max(metric(text, prediction) for text in gold) for metric in metrics]
        assert exact_match_and_f1(prediction, gold) == pytest.approx(expected)


def test_an_unanswerable_question_wants_no_answer():
    assert exact_match_and_f1("", []) == (1, 1)
    assert exact_match_and_f1("Oslo", []) == (0, 0)
    assert exact_match_and_f1("", ["Oslo"]) == (0, 0)


@pytest.mark.parametrize(
    ("version", "system", "published"),
    [
        ("1.1", "bert", (86.2062, 92.1956)),
        ("1.1", "logistic-regression-baseline", (40.1419, 50.9815)),
        ("2.0", "bert", (78.7417, 81.7753)),
    ],
)
def test_published_predictions_get_their_published_scores(version, system, published):
    with gzip.open(
        real_data(f"squad/published-predictions/dev-v{version}.{system}.json.gz")
    ) as file:
        predictions = json.load(file)
    scores = [
        exact_match_and_f1(predictions[e.id], [a.text for a in e.gold])
        if e.id in predictions
        else (0, 0)
        for e in SquadReader().examples(real_data(f"squad/dev-v{version}.json.gz"))
    ]
    means = [100 * sum(column) / len(scores) for column in zip(*scores, strict=True)]
    assert means == pytest.approx(published, abs=5e-5)


def test_merging_pools_scores_and_keeps_the_best_place():
    answers = [Answer("a", 0, 1, 0, 0.25), Answer("b", 2, 3, 0, 0.4), Answer("a", 4, 5, 0, 0.35)]
    assert merge_by_text(answers) == answers[1:]
    first, second = merge_by_text(answers, sum)
    assert (first.text, first.start, first.score, second) == (
        "a",
        4,
        pytest.approx(0.6),
        answers[1],
    )
