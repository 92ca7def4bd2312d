"""`choice.jsonnet` as it ships, on BoolQ and MCTest: accuracy, and questions a second."""

import json
import random
import time
from pathlib import Path
from typing import NamedTuple

import qa_plugin
from benchmarks import harness
from qa_plugin.core.files import open_text

IN_BATCHES, SINGLY = 320, 80  # questions that are timed


class DataSet(NamedTuple):
    train: str
    validation: str
    test: str


# BoolQ's test answers are not public. With one epoch, validation on dev selects nothing.
DATA_SETS = {
    "boolq": DataSet("boolq.train", "boolq.dev", "boolq.dev"),
    "mctest": DataSet("mctest.train", "mctest.dev", "mctest.test"),
}


def path_of(split: str) -> str:
    return harness.data(f"choices/{split}.jsonl.xz")


def trained(name: str, out: Path) -> Path:
    """Prints its accuracy, and gives its archive."""
    splits = DATA_SETS[name]
    paths = harness.paths(path_of(splits.train), path_of(splits.validation))
    run = harness.Run(out / name, harness.CONFIGS / "choice.jsonnet", paths)
    result = run.train()
    accuracy = result["validation_accuracy"]
    if splits.test != splits.validation:
        accuracy = harness.evaluate(run.archive, path_of(splits.test))["accuracy"]
    print(f"{splits.test}: {accuracy:.1%} after {result['seconds'] / 60:.1f} minutes")
    return run.archive


def speed(name: str, archive: Path) -> None:
    """Through the Python API, with tokenizing and skimming, on random validation questions."""
    with open_text(path_of(DATA_SETS[name].validation)) as file:
        asked = random.Random(0).sample(list(map(json.loads, file)), IN_BATCHES)
    ask = qa_plugin.load(archive)
    ask(asked[0])  # warms up

    started = time.perf_counter()
    ask(asked)
    in_batches = IN_BATCHES / (time.perf_counter() - started)
    started = time.perf_counter()
    for question in asked[:SINGLY]:
        ask(question)
    singly = SINGLY / (time.perf_counter() - started)
    print(f"{name}: {in_batches:.1f} questions/s in batches, {singly:.1f} singly")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--archive", type=Path, help="only time this archive, and train none")
    args = parser.parse_args()
    for name in DATA_SETS:
        if not args.only or name in args.only:
            speed(name, args.archive or trained(name, args.out))


if __name__ == "__main__":
    main()
