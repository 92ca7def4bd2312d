"""DistilBERT-SQuAD, imported: accuracy, speed beside the transformers pipeline, and retrieval."""

import json
import random
import time
from pathlib import Path
from statistics import mean

from transformers import pipeline

import qa_plugin
from benchmarks import harness
from benchmarks.harness import Json
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.inference.retrieval import Index

NAME = "distilbert/distilbert-base-cased-distilled-squad"


def f1(results: list[Json], singles: list[Json]) -> str:
    golds = ([answer["text"] for answer in single["qas"][0]["answers"]] for single in singles)
    scores = [
        exact_match_and_f1(r["answer"], gold)[1] for r, gold in zip(results, golds, strict=True)
    ]
    return f"{100 * mean(scores):.1f}"


def random_questions(count: int) -> list[Json]:
    return random.Random(0).sample(harness.sample(harness.SQUAD_DEV, 10_570), count)


def accuracy(archive: Path) -> None:
    metrics = harness.evaluate(archive, harness.data(harness.SQUAD_DEV))
    print(f"All of dev: {100 * metrics['em']:.2f} EM, {100 * metrics['f1']:.2f} F1")


def speed(archive: Path) -> None:
    singles, path = random_questions(400), archive.with_name("questions.jsonl")
    questions, contexts = (
        [s["qas"][0]["question"] for s in singles],
        [s["context"] for s in singles],
    )
    measured = {}
    for name, ask in [
        ("transformers pipeline", pipeline("question-answering", NAME)),
        ("Python API", qa_plugin.load(archive)),
    ]:
        started = time.perf_counter()
        results = ask(question=questions, context=contexts)
        measured[name] = time.perf_counter() - started, results
    harness.write_questions(path, singles)
    _, seconds, _ = harness.time_prediction(archive, path)
    lines = archive.with_name("answers.jsonl").read_text().splitlines()
    measured["allennlp predict"] = seconds, list(map(json.loads, lines))

    base = measured["transformers pipeline"][0]
    rows = [
        [name, f"{len(singles) / seconds:.1f} ({base / seconds:.1f}x)", f1(results, singles)]
        for name, (seconds, results) in measured.items()
    ]
    print(harness.table(["", "questions/s", "F1"], rows))


def retrieval(archive: Path) -> None:
    source, singles = harness.data(harness.SQUAD_DEV), random_questions(1000)
    questions, index = [single["qas"][0]["question"] for single in singles], Index.open(source)
    started = time.perf_counter()
    found = [index.search(question, 20) for question in questions]
    print(
        f"{len(index.passages):,} passages; a search takes {time.perf_counter() - started:.1f} ms"
    )
    for k in (1, 5, 20):
        pairs = zip(found, singles, strict=True)
        recall = mean(any(p.text in s["context"] for p in best[:k]) for best, s in pairs)
        print(f"Recall of the question's paragraph at {k}: {recall:.1%}")
    ask, started = qa_plugin.load(archive, index=source), time.perf_counter()
    results = ask(questions)
    print(f"F1 {f1(results, singles)}, at {time.perf_counter() - started:.0f} ms a question")


def main() -> None:
    args = harness.options(__doc__).parse_args()
    harness.data(harness.SQUAD_DEV)
    archive = args.out / "distilbert" / "model.tar.gz"
    if not archive.exists():
        harness.allennlp("import", NAME, "--output", archive, log=archive.with_name("import.log"))
    for part in harness.chosen([accuracy, speed, retrieval], args):
        part(archive)


if __name__ == "__main__":
    main()
