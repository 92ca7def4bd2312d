"""Visual QA on DAQUAR: accuracy by hops and with shuffled images, and questions a second."""

import argparse
import json
import random
import re
import sys
import tarfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import qa_plugin
from benchmarks import harness
from benchmarks.harness import Json, Run
from qa_plugin.commands.process import tune_for_speed
from qa_plugin.core.caching import RecentValues

CONFIG = harness.CONFIGS / "visual.jsonnet"
# The first is the default. It comes first so that its time includes encoding the images.
RUNS = {"hops_2": 2, "hops_1": 1, "hops_0": 0, "shuffled": 2}
IMAGES_IN_A_BLOCK, BLOCKS_TO_ONE_HELD_OUT = 20, 4
TIMED_QUESTIONS, TIMED_IMAGES = 1000, 50


def questions(split: str, out: Path) -> list[Json]:
    """With whole paths to their images."""
    folder = out / "visual" / "daquar"
    if not (folder / f"{split}.jsonl").exists():
        with tarfile.open(harness.data("images/daquar.tar")) as archive:
            archive.extractall(folder.parent, filter="data")
    lines = map(json.loads, (folder / f"{split}.jsonl").read_text().splitlines())
    return [{**line, "image": str(folder / line["image"])} for line in lines]


def sliced(asked: list[Json]) -> tuple[list[Json], list[Json]]:
    """Three quarters and a quarter, in blocks of images: neighbours often show the same room."""
    images = sorted({q["image"] for q in asked}, key=lambda path: int(re.findall(r"\d+", path)[-1]))
    blocks = {image: number // IMAGES_IN_A_BLOCK for number, image in enumerate(images)}
    held_out = {image for image in images if blocks[image] % BLOCKS_TO_ONE_HELD_OUT == 0}
    kept = [q for q in asked if q["image"] not in held_out]
    return kept, [q for q in asked if q["image"] in held_out]


def with_shuffled_images(asked: list[Json]) -> list[Json]:
    images = random.Random(0).sample([q["image"] for q in asked], len(asked))
    return [{**q, "image": image} for q, image in zip(asked, images, strict=True)]


def train_and_score(run: Run, scored: Path) -> Json:
    """In this process, so that runs can share their encodings."""
    from allennlp.commands.train import train_model_from_file

    result = run.folder / "result.json"
    if not result.exists():
        started, streams = (time.time(), time.process_time()), (sys.stdout, sys.stderr)
        test = {"test_data_path": str(scored), "evaluate_on_test": True}
        train_model_from_file(
            run.write_config(), run.folder, test, force=True, file_friendly_logging=True
        )
        sys.stdout, sys.stderr = streams
        accuracy = json.loads((run.folder / "metrics.json").read_text())["test_accuracy"]
        seconds = {"wall": time.time() - started[0], "cpu": time.process_time() - started[1]}
        result.write_text(json.dumps({"accuracy": accuracy, **seconds}))
    return json.loads(result.read_text())


def accuracy(args: argparse.Namespace) -> None:
    """Without validation, the archive is the last epoch's, and what is scored chooses nothing."""
    train = questions("train", args.out)
    splits = sliced(train) if args.slice else (train, questions("test", args.out))
    encodings: RecentValues[Any] = RecentValues(None)
    rows = []
    for name, hops in RUNS.items():
        folder = args.out / "visual" / ("slice" if args.slice else "test") / name
        own = map(with_shuffled_images, splits) if name == "shuffled" else splits
        files = (folder.with_suffix(f".{part}.jsonl") for part in ("train", "scored"))
        train_path, scored = map(harness.write_questions, files, own)
        run = Run(folder, CONFIG, {**harness.paths(train_path, None), "hops": hops})
        with patch("qa_plugin.models.visual.RecentValues", return_value=encodings):
            result = train_and_score(run, scored)
        rows.append(
            [name, f"{result['accuracy']:.1%}", round(result["wall"]), round(result["cpu"])]
        )
    print(harness.table(["Run", "Accuracy", "Seconds", "CPU seconds"], rows))


def rate(archive: Path, asked: list[Json], *, singly: bool) -> tuple[float, float]:
    """Questions a second of a model that has seen none of their images, and then all."""
    ask, rates = qa_plugin.load(archive), []
    ask("What is this?", image=harness.ROOT / "fixtures/images/00.png")
    for _ in range(2):
        started = time.perf_counter()
        for call in asked if singly else [asked]:
            ask(call)
        rates.append(len(asked) / (time.perf_counter() - started))
    return rates[0], rates[1]


def speed(args: argparse.Namespace) -> None:
    archive = args.archive or args.out / "visual" / "test" / "hops_2" / "model.tar.gz"
    in_order = questions("test", args.out)[:TIMED_QUESTIONS]
    one_each = list({q["image"]: q for q in in_order}.values())[:TIMED_IMAGES]
    rows = []
    for way, singly in (("In batches", False), ("Singly", True)):
        each_new, _ = rate(archive, one_each, singly=singly)
        mixed, known = rate(archive, in_order, singly=singly)
        rows.append([way, *(f"{value:.1f}" for value in (each_new, mixed, known))])
    per_image = len(in_order) / len({q["image"] for q in in_order})
    header = "Questions/s", "A new image each", f"{per_image:.1f} an image", "Images known"
    print(harness.table(header, rows))


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("archive", type=Path, nargs="?", help="time this one, and train nothing")
    parser.add_argument("--slice", action="store_true", help="score a quarter of train, not test")
    args = parser.parse_args()
    tune_for_speed()
    parts = [speed] if args.archive else [accuracy] if args.slice else [accuracy, speed]
    for part in harness.chosen(parts, args):
        part(args)


if __name__ == "__main__":
    main()
