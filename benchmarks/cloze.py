"""
Cloze. For `reader_cloze`: cross-validation on real CNN questions, and speed. For `bidaf_cloze`: the
fit on those questions, accuracy on a stand-in set, and memory while streaming.
"""

import argparse
import io
import tarfile
import time
from collections import Counter
from collections.abc import Iterable
from itertools import chain, cycle, islice
from pathlib import Path

from more_itertools import map_reduce

import qa_plugin
from benchmarks import cloze_stand_in, harness
from benchmarks.harness import Run
from qa_plugin.core.types import Example
from qa_plugin.data.readers import CnnDailymailReader

CONFIG = harness.CONFIGS / "bidaf_cloze.jsonnet"
READER_CONFIG = harness.CONFIGS / "reader_cloze.jsonnet"
CNN_QUESTIONS = 380_298
FOLDS = 3


def examples_in(path: str | Path) -> list[Example]:
    return list(CnnDailymailReader().examples(path))


def right_by_frequency(examples: Iterable[Example]) -> tuple[int, int]:
    """How often the answer is the most frequent entity, and the most frequent not in the query."""
    of_all = of_new = 0
    for example in examples:
        words = example.passages[0].text.split()
        ranked = [word for word, _ in Counter(words).most_common() if word.startswith("@entity")]
        fresh = [word for word in ranked if word not in example.question.split()] or ranked
        of_all += ranked[0] in example.gold_texts()
        of_new += fresh[0] in example.gold_texts()
    return of_all, of_new


def baselines(path: str | Path) -> str:
    examples = examples_in(path)
    of_all, of_new = (right / len(examples) for right in right_by_frequency(examples))
    return f"{len(examples):,} questions; baselines {of_all:.1%} and {of_new:.1%}"


def cnn_folds() -> list[list[Example]]:
    """All of the CNN sample. An article's questions stay in one fold."""
    sample = harness.data("cnn_dailymail/cnn.tgz")
    examples = examples_in(f"{sample}!training") + examples_in(f"{sample}!validation")
    examples.sort(key=lambda example: str(example.id))  # an id is a hash, so this shuffles
    articles = list(map_reduce(examples, lambda example: example.passages).values())
    return [list(chain(*articles[fold::FOLDS])) for fold in range(FOLDS)]


def write_cloze(path: Path, examples: Iterable[Example]) -> Path:
    """In the form of Chen et al., which has no real names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    blocks = (f"{e.question}\n{e.gold_texts()[0]}\n{e.passages[0].text}\n\n" for e in examples)
    path.write_text("".join(blocks), encoding="utf-8")
    return path


def as_request(example: Example) -> harness.Json:
    return {"question": example.question, "passage": example.passages[0].text}


def cross_validation(args: argparse.Namespace) -> None:
    """Of `reader_cloze`. A run has no validation set, so the fold that tests it chooses nothing."""
    with_stand_ins = {"dataset_reader.token_indexers.entities": "qa_entity", "model.cloze": True}
    untrained = qa_plugin.load(
        no_answer=False, overrides={**with_stand_ins, "model.temperature": 1}
    )
    folds, counts = cnn_folds(), {}
    for number, test in enumerate(folds):
        folder = args.out / "cloze" / f"fold{number}"
        others = chain(*folds[:number], *folds[number + 1 :])
        train = write_cloze(folder.with_suffix(".train.txt"), others)
        run = Run(folder, READER_CONFIG, harness.paths(train, None))
        seconds = run.train()["training_seconds"]
        print(f"Fold {number}: {seconds:.0f} s of training", flush=True)
        metrics = harness.evaluate(run.archive, write_cloze(folder.with_suffix(".test.txt"), test))
        results = untrained(list(map(as_request, test)))
        before = sum(r["answer"] in e.gold_texts() for r, e in zip(results, test, strict=True))
        after = round(metrics["accuracy"] * len(test))
        counts[str(number)] = [len(test), after, before, *right_by_frequency(test)]
    counts["All"] = list(map(sum, zip(*counts.values(), strict=True)))
    header = "Fold", "Questions", "Trained", "Untrained", "Most frequent", "The same, not in query"
    rows = [
        [name, total, *(f"{100 * each / total:.1f}" for each in right)]
        for name, (total, *right) in counts.items()
    ]
    print(harness.table(header, rows))


def speed(args: argparse.Namespace) -> None:
    """Of `--archive`, by default the first fold's, on that fold's questions and once loaded."""
    ask = qa_plugin.load(args.archive or args.out / "cloze" / "fold0" / "model.tar.gz")
    requests = list(map(as_request, cnn_folds()[0][: args.questions]))
    ask(requests[:2])  # the first call prepares kernels
    started = time.perf_counter()
    ask(requests)
    print(f"In batches: {len(requests) / (time.perf_counter() - started):.1f} questions/s")
    started = time.perf_counter()
    for request in requests:
        ask(request)
    print(f"Singly: {len(requests) / (time.perf_counter() - started):.1f} questions/s")


def fit(args: argparse.Namespace) -> None:
    train, dev = (
        harness.data("cnn_dailymail/cnn.tgz") + f"!{s}" for s in ("training", "validation")
    )
    # Without validation, the archive is the last epoch's, and validation chooses nothing.
    settings = {**harness.paths(train, None), **harness.vector_knobs(args.vectors)}
    knobs = {
        "epochs": 10,
        "batch_size": 8,
        "dropout": 0,
        "average_decay": None,
        "exact_match": True,
    }
    run = Run(args.out / "cloze" / "fit", CONFIG, {**settings, **knobs})
    result = run.train()
    rate = 650 * knobs["epochs"] / result["training_seconds"]
    print(f"Training: {rate:.1f} questions/s, {CNN_QUESTIONS / rate / 3600:.1f} h an epoch of CNN")
    for path in (train, dev):
        print(f"{path}: {harness.evaluate(run.archive, path)['accuracy']:.1%} of {baselines(path)}")


def stand_in(args: argparse.Namespace) -> None:
    train, dev = (args.out / "cloze" / f"stand_in_{split}.txt" for split in ("train", "dev"))
    cloze_stand_in.write(harness.paragraphs(harness.SQUAD_TRAIN), train)
    cloze_stand_in.write(harness.paragraphs(harness.SQUAD_DEV), dev)
    settings = {**harness.paths(train, dev), **harness.vector_knobs(args.vectors)}
    knobs = {
        "epochs": 1,
        "batch_size": 32,
        "dropout": 0.05,
        "average_decay": None,
        "exact_match": True,
    }
    result = Run(args.out / "cloze" / "stand_in", CONFIG, {**settings, **knobs}).train()
    print(f"Stand-in train: {baselines(train)}")
    print(f"Stand-in dev: {result['validation_accuracy']:.1%} of {baselines(dev)}")


def memory(args: argparse.Namespace) -> None:
    """A whole epoch over copies of the real questions. A small network keeps it short."""
    with tarfile.open(harness.data("cnn_dailymail/cnn.tgz")) as real:
        members = [real.extractfile(m) for m in real if m.isfile() and "training" in m.name]
        contents = [member.read() for member in members if member]
    for count in (6_500, 65_000):
        path = args.out / "cloze" / f"copies{count}.tar"
        path.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(path, "w") as archive:
            for number, content in enumerate(islice(cycle(contents), count)):
                member = tarfile.TarInfo(f"training/{number}.question")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        knobs = {
            "epochs": 1,
            "batch_size": 64,
            "hidden_dim": 16,
            "word_dim": 16,
            "use_characters": False,
        }
        mixin = "{ model+: { windows+: { max_training_windows: 4 } } }"
        run = Run(path.with_suffix(""), CONFIG, {**harness.paths(path, None), **knobs}, mixin)
        print(f"{count:,} questions: peak {run.train()['peak_mb']:.0f} MB")
        path.unlink()


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--archive", help="for speed: any cloze model")
    parser.add_argument("--questions", type=int, help="for speed: fewer than a whole fold")
    args = parser.parse_args()
    for part in harness.chosen([cross_validation, speed, fit, stand_in, memory], args):
        part(args)


if __name__ == "__main__":
    main()
