"""One archive on real documents: retrieval, whole articles, and the calibration of its scores."""

import argparse
import random
import time
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy
from more_itertools import flatten

import qa_plugin
from benchmarks import harness
from benchmarks.harness import SQUAD_DEV, SQUAD_TRAIN
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.documents.index import Index
from qa_plugin.reading.calibration import calibration_error


def retrieval(archive: Path, args: argparse.Namespace) -> None:
    asked, source = harness.random_questions(1000), harness.data(SQUAD_DEV)
    questions, index = [record["question"] for record in asked], Index.open(source)
    found = [index.search(question, 20) for question in questions]
    for k in (1, 5, 20):
        pairs = zip(found, asked, strict=True)
        recall = fmean(any(p.text in r["passage"] for p in best[:k]) for best, r in pairs)
        print(f"Recall of the question's paragraph at {k}: {recall:.1%}")
    print(f"F1 {harness.f1(qa_plugin.load(archive, index=source)(questions), asked):.1f}")


def index_size(archive: Path, args: argparse.Namespace) -> None:
    """Dev's paragraphs, and ten times as many with those of train."""
    for names in ([SQUAD_DEV], [SQUAD_DEV, SQUAD_TRAIN]):
        texts = [{"text": p["context"]} for name in names for p in harness.paragraphs(name)]
        with TemporaryDirectory() as folder:
            source, stored = (
                harness.write_questions(Path(folder, "texts.jsonl"), texts),
                Path(folder, "index"),
            )
            usage = harness.allennlp("index", source, "--output", stored, log=Path(folder, "log"))
            size = sum(path.stat().st_size for path in stored.iterdir()) / 1e6
            ask = qa_plugin.load(archive, index=stored)
        searches, answers = [], []
        for record in harness.random_questions(30):
            started = time.perf_counter()
            ask.pipeline.index.search(record["question"], 5)
            searches.append(time.perf_counter() - started)
            ask(record["question"])
            answers.append(time.perf_counter() - started - searches[-1])
        print(
            f"{len(texts):,} paragraphs: `index` takes {usage.seconds:.1f} s with start-up, peaks "
            f"at {usage.peak_mb:.0f} MB and writes {size:.0f} MB. Median search "
            f"{1000 * median(searches):.1f} ms, and answer {1000 * median(answers):.0f} ms"
        )


def articles(archive: Path, args: argparse.Namespace) -> None:
    whole = {}
    for article in harness.articles(SQUAD_DEV):
        text = "\n\n".join(paragraph["context"] for paragraph in article)
        whole.update({paragraph["context"]: text for paragraph in article})
    own = harness.random_questions(args.questions)
    for name, asked in (
        ("paragraph", own),
        ("article", [{**r, "passage": whole[r["passage"]]} for r in own]),
    ):
        path = harness.write_questions(archive.with_name("questions.jsonl"), asked)
        _, seconds, peak = harness.time_prediction(archive, path)
        words = fmean(len(record["passage"].split()) for record in asked)
        f1 = harness.f1(harness.answers_of(archive), asked)
        print(
            f"With its {name} ({words:.0f} words): {f1:.1f} F1, "
            f"{1000 * seconds / len(asked):.0f} ms a question, peak {peak:.0f} MB"
        )


def calibration(archive: Path, args: argparse.Namespace) -> None:
    shuffled = harness.articles(SQUAD_DEV)
    random.Random(0).shuffle(shuffled)
    fitted, held = (harness.records(flatten(shuffled[half::2])) for half in (0, 1))
    path, calibrated = archive.with_name("half.jsonl"), archive.with_name("calibrated.tar.gz")
    calibrated.unlink(missing_ok=True)
    arguments = archive, harness.write_questions(path, fitted), "--output", calibrated
    harness.allennlp("calibrate", *arguments, log=archive.with_name("calibrate.log"))
    for name, model in ("before", archive), ("after", calibrated):
        results = qa_plugin.load(model).predictor.predict_batch_json(held)
        score = numpy.array([result["score"] for result in results])
        golds = ([answer["text"] for answer in record["answers"]] for record in held)
        right = [exact_match_and_f1(r["answer"], g)[0] for r, g in zip(results, golds, strict=True)]
        error = calibration_error(score, numpy.array(right))
        print(f"Calibration error on the other {len(held):,} questions, {name}: {error:.3f}")


def main() -> None:
    parser = harness.archive_options(__doc__)
    parser.add_argument("--questions", type=int, default=1000, help="asked of whole articles")
    args = parser.parse_args()
    for part in harness.chosen([retrieval, index_size, articles, calibration], args):
        part(harness.linked(args.archive, args.out), args)


if __name__ == "__main__":
    main()
