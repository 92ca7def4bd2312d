"""Cloze: the fit on real CNN questions, accuracy on a stand-in set, and memory while streaming."""

import argparse
import io
import tarfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from benchmarks import cloze_stand_in, harness
from benchmarks.harness import Run
from qa_plugin.data.readers import CnnDailymailReader

CONFIG = harness.CONFIGS / "bidaf_cloze.jsonnet"
CNN_QUESTIONS = 380_298


def baselines(path: str | Path) -> str:
    """Accuracy of the most frequent entity, and of the most frequent one not in the query."""
    right: Counter[str] = Counter()
    for example in CnnDailymailReader().examples(path):
        assert example.gold
        words = example.passages[0].text.split()
        ranked = [word for word, _ in Counter(words).most_common() if word.startswith("@entity")]
        fresh = [word for word in ranked if word not in example.question.split()] or ranked
        right.update(
            all=1, any=ranked[0] == example.gold[0].text, new=fresh[0] == example.gold[0].text
        )
    total = right["all"]
    return (
        f"{total:,} questions; baselines {right['any'] / total:.1%} and {right['new'] / total:.1%}"
    )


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
    args = harness.options(__doc__).parse_args()
    for part in harness.chosen([fit, stand_in, memory], args):
        part(args)


if __name__ == "__main__":
    main()
