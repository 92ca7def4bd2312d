"""The default knowledge_base.jsonnet on GeoQuery and MetaQA, and its speed."""

import json
import random
import time
from importlib import import_module
from pathlib import Path
from statistics import fmean

import qa_plugin
from benchmarks import harness
from benchmarks.harness import Json
from qa_plugin.core.files import open_text

CONFIG = harness.CONFIGS / "knowledge_base.jsonnet"
SEEDS = 1, 2, 3
TRIPLES = "knowledge_base/metaqa/triples.tsv.xz"
TESTS = [f"knowledge_base/metaqa/test-{hops}hop.jsonl.xz" for hops in (1, 2, 3)]


def percent(metrics: Json, *names: str) -> list[str]:
    return [f"{100 * metrics[name]:.1f}" for name in names]


def geoquery(out: Path) -> None:
    train, dev, test, database = (
        harness.data(f"knowledge_base/geoquery/{name}")
        for name in ("train.jsonl", "dev.jsonl", "test.jsonl", "geography.sqlite")
    )
    scores, rows = [], []
    for seed in SEEDS:
        settings = {**harness.paths(train, dev), "database": database, "seed": seed}
        run = harness.Run(out / f"geoquery{seed}", CONFIG, settings)
        minutes = run.train()["seconds"] / 60
        scores.append(harness.evaluate(run.archive, test))
        rows.append([seed, *percent(scores[-1], "accuracy", "same_query"), f"{minutes:.1f}"])
    mean = {name: fmean(score[name] for score in scores) for name in ("accuracy", "same_query")}
    rows.append(["mean", *percent(mean, *mean), ""])
    print(harness.table(["seed", "gold rows", "same query", "minutes"], rows))


def metaqa_run(out: Path) -> harness.Run:
    paths = harness.paths(harness.data("knowledge_base/metaqa/train.jsonl.xz"), None)
    return harness.Run(out / "metaqa", CONFIG, {**paths, "database": harness.data(TRIPLES)})


def metaqa(out: Path) -> None:
    run = metaqa_run(out)
    print(f"Trained in {run.train()['seconds'] / 60:.1f} minutes")
    rows = [
        [hops, *percent(harness.evaluate(run.archive, path), "first_answer", "accuracy")]
        for hops, path in enumerate(map(harness.data, TESTS), 1)
    ]
    print(harness.table(["hops", "first answer", "exact set"], rows))


def tenfold(out: Path) -> Path:
    """The triples, and nine copies of them about other names."""
    path = out / "tenfold.tsv"
    with open_text(harness.data(TRIPLES)) as file, path.open("w", encoding="utf-8") as more:
        for line in file:
            subject, relation, value = line.rstrip("\n").split("\t")
            more.write(line)
            more.writelines(f"{subject} v{n}\t{relation}\t{value} v{n}\n" for n in range(9))
    return path


def speed(out: Path) -> None:
    run, questions, rows = metaqa_run(out), [], []
    run.train()
    import_module("qa_plugin.archives.loading")  # torch's start-up is no part of a load
    for path in TESTS:
        with open_text(harness.data(path)) as file:
            questions += [json.loads(line)["question"] for line in file]
    asked = random.Random(0).sample(questions, 2_000)
    for database in harness.data(TRIPLES), tenfold(out):
        opening = time.perf_counter()
        ask = qa_plugin.load(run.archive, overrides={"model.database": str(database)})
        started = time.perf_counter()
        ask(asked)
        batched = time.perf_counter()
        list(map(ask, asked[:200]))
        rates = len(asked) / (batched - started), 200 / (time.perf_counter() - batched)
        rows.append([Path(database).name, *map(round, rates), f"{started - opening:.1f}"])
    print(harness.table(["database", "questions a second in batches", "singly", "load, s"], rows))


def main() -> None:
    args = harness.options(__doc__).parse_args()
    for part in harness.chosen([geoquery, metaqa, speed], args):
        part(args.out / "knowledge_base")


if __name__ == "__main__":
    main()
