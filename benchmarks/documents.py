"""One archive on real documents: a folder, dev's paragraphs, and a large index; calibration."""

import argparse
import json
import random
import shutil
import sys
import time
from pathlib import Path
from statistics import median

import numpy
from more_itertools import flatten

import qa_plugin
from benchmarks import harness
from benchmarks.harness import SQUAD_DEV, SQUAD_TRAIN
from qa_plugin.analysis.retrieval import labelled_questions, measure
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.reading.calibration import calibration_error
from qa_plugin.text.sentences import SENTENCE

FILE_PASSAGES = 5_000  # in each file of the large index
# In a process of its own, so that the peak is only that of answering.
OPEN_AND_ASK = """
import json, statistics, sys, time
from qa_plugin.documents.building import open_index
import qa_plugin

def seconds(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started

archive, index, questions = sys.argv[1:]
alone = seconds(open_index, index)[1]
ask, loading = seconds(lambda: qa_plugin.load(archive, index=index))
answers = [seconds(ask, json.loads(line)["question"])[1] for line in open(questions)]
print(f"opens in {alone:.2f} s, or {loading:.2f} s with both networks; an answer takes "
      f"{statistics.median(answers):.2f} s (median), and at most {max(answers):.2f} s")
"""


def folder(archive: Path, args: argparse.Namespace) -> None:
    """The answers are left in a file, for the scorer that comes with the questions."""
    documents, index = args.out / "documents" / "folder", args.out / "documents" / "index"
    shutil.rmtree(documents.parent, ignore_errors=True)
    shutil.unpack_archive(harness.data("documents/folder.tar.xz"), documents.parent)
    print(f"Indexing takes {_index(documents, index).seconds:.1f} s, with start-up")
    edited = next(documents.rglob("*.md"))
    edited.write_bytes(edited.read_bytes() + b"\n")
    print(f"Again after one edit: {_index(documents, index).seconds:.1f} s")

    ask, results, seconds = qa_plugin.load(archive, index=index), [], []
    for example in labelled_questions(harness.data("documents/questions.jsonl")):
        started = time.perf_counter()
        results.append(ask(example.question))
        seconds.append(time.perf_counter() - started)
    print(f"An answer takes {median(seconds):.2f} s (median), and at most {max(seconds):.2f} s")
    print(f"Wrote {harness.write_questions(index.with_name('answers.jsonl'), results)}")


def retrieval(archive: Path, args: argparse.Namespace) -> None:
    """Dev's paragraphs are indexed, and the questions come without theirs."""
    asked = harness.random_questions(args.questions)
    examples = labelled_questions(harness.write_questions(archive.with_name("asked.jsonl"), asked))
    ask, started = qa_plugin.load(archive, index=harness.data(SQUAD_DEV)), time.perf_counter()
    figures = measure(ask.pipeline, examples)
    print(json.dumps(figures), f"{(time.perf_counter() - started) / len(asked):.2f} s an answer")


def large(archive: Path, args: argparse.Namespace) -> None:
    """Each passage is three random sentences of train. An index from an earlier run is kept."""
    documents, index = args.out / "large" / "folder", args.out / "large" / "index"
    if not index.exists():
        paragraphs, generator = harness.paragraphs(SQUAD_TRAIN), random.Random(0)
        sentences = [each for p in paragraphs for each in SENTENCE.findall(p["context"])]
        for number in range(args.passages // FILE_PASSAGES):
            texts = (" ".join(generator.choices(sentences, k=3)) for _ in range(FILE_PASSAGES))
            harness.write_questions(documents / f"{number}.jsonl", ({"text": t} for t in texts))
        usage = _index(documents, index)
        print(f"Indexing takes {usage.seconds:.0f} s, and peaks at {usage.peak_mb:.0f} MB")
    (documents / "note.txt").write_text(f"This was written at {time.time()}.")
    usage, size = _index(documents, index), sum(path.stat().st_size for path in index.iterdir())
    print(f"Again after one edit: {usage.seconds:.1f} s, {usage.peak_mb:.0f} MB")
    asked = harness.write_questions(index.with_name("asked.jsonl"), harness.sample(SQUAD_TRAIN, 30))
    log = index.with_name("ask.log")
    usage = harness.usage_of(sys.executable, "-c", OPEN_AND_ASK, archive, index, asked, log=log)
    print(f"{size / 1e6:.0f} MB: it {log.read_text().strip()}. Peak {usage.peak_mb:.0f} MB")


def _index(documents: Path, index: Path) -> harness.Usage:
    log = index.with_name("index.log")
    return harness.usage_of(harness.QA, "index", documents, "--output", index, log=log)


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
    parser.add_argument("--questions", type=int, default=1000, help="asked of dev")
    parser.add_argument("--passages", type=int, default=500_000, help="of the large index")
    parser.set_defaults(archive=DEFAULT_ARCHIVE)
    args = parser.parse_args()
    for part in harness.chosen([folder, retrieval, large, calibration], args):
        part(harness.linked(args.archive, args.out), args)


if __name__ == "__main__":
    main()
