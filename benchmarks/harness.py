"""Runs the real `allennlp` command on shipped configs, with real data from $QA_DATA."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.core.files import open_text

ROOT = Path(__file__).resolve().parents[1]
CONFIGS = ROOT / "training_configs"
SHIPPED = SHIPPED_ARCHIVE
ALLENNLP = str(Path(sys.executable).with_name("allennlp"))
QA = str(Path(sys.executable).with_name("qa"))
TINYROBERTA = "deepset/tinyroberta-squad2"
DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
SQUAD_TRAIN, SQUAD_DEV = "squad/train-v1.1.json.gz", "squad/dev-v1.1.json.gz"
SQUAD2_TRAIN, SQUAD2_DEV = "squad/train-v2.0-rebuilt.json.xz", "squad/dev-v2.0.json.gz"
LOADED = re.compile(r"^(\S+ \S+) - INFO .* removing temporary unarchived model", re.MULTILINE)

Json = dict[str, Any]
Part = Callable[..., Any]


def data(name: str) -> str:
    if "QA_DATA" not in os.environ:
        print("Skipped: set QA_DATA to the folder of real data (see docs/results.md).")
        sys.exit(0)
    return str(Path(os.environ["QA_DATA"], name).resolve())


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=lambda p: Path(p).resolve(), default=ROOT / "runs")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, sharing the cores")
    parser.add_argument("--only", nargs="+", help="names of the runs to make")
    parser.add_argument("--vectors", help="a 300-d GloVe file or spaCy pipeline")
    return parser


def archive_options(description: str | None) -> argparse.ArgumentParser:
    parser = options(description)
    parser.add_argument("archive", type=lambda p: Path(p).resolve(), nargs="?", default=SHIPPED)
    return parser


def linked(archive: Path, out: Path) -> Path:
    """Results are written beside an archive, so work on a link to it."""
    link = out / archive.name.partition(".")[0] / "linked.tar.gz"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(archive)
    return link


def chosen(parts: Iterable[Part], args: argparse.Namespace) -> list[Part]:
    return [part for part in parts if not args.only or part.__name__ in args.only]


def vector_knobs(vectors: str | None) -> Json:
    if vectors:
        return {"vectors": vectors, "word_dim": 300}
    return {"vectors": data("glove/glove.6B.50d.top50k.txt.gz"), "word_dim": 50}


def paths(train: str | Path, validation: str | Path | None) -> Json:
    return {"train_data_path": str(train), "validation_data_path": validation and str(validation)}


def squad_settings(vectors: str | None) -> Json:
    return {**paths(data(SQUAD_TRAIN), data(SQUAD_DEV)), **vector_knobs(vectors)}


def articles(name: str) -> list[list[Json]]:
    """Each as its paragraphs."""
    with open_text(data(name)) as file:
        return [article["paragraphs"] for article in json.load(file)["data"]]


def paragraphs(name: str) -> Iterator[Json]:
    return chain.from_iterable(articles(name))


def records(source: Iterable[Json]) -> list[Json]:
    """The questions of these paragraphs, flat, as `predict` and `qa_squad` both read them."""
    return [{**question, "passage": p["context"]} for p in source for question in p["qas"]]


def misplaced(source: list[list[Json]]) -> list[Json]:
    """The questions of these articles, each with a random paragraph of another."""
    generator, asked = random.Random(0), []
    for number, article in enumerate(source):
        for question in records(article):
            other = generator.choice(generator.choice(source[:number] + source[number + 1 :]))
            asked.append({**question, "passage": other["context"], "answers": []})
    return asked


def sample(name: str, count: int) -> list[Json]:
    """Random paragraphs with all their questions, up to `count`."""
    shuffled = list(paragraphs(name))
    random.Random(0).shuffle(shuffled)
    return records(shuffled)[:count]


def random_questions(count: int) -> list[Json]:
    """Of dev. Few of them share a passage."""
    return random.Random(0).sample(sample(SQUAD_DEV, 10_570), count)


def write_questions(path: Path, questions: Iterable[Json]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in questions))
    return path


def answers_of(archive: Path) -> list[Json]:
    """What `time_prediction` last wrote."""
    return list(map(json.loads, archive.with_name("answers.jsonl").read_text().splitlines()))


def f1(results: Iterable[Json], questions: Iterable[Json]) -> float:
    """In percent, by the official script's function."""
    from allennlp_models.rc.tools.squad import compute_f1

    pairs = zip(results, questions, strict=True)
    return 100 * fmean(
        max(compute_f1(a["text"], r["answer"]) for a in q["answers"]) for r, q in pairs
    )


@dataclass
class Usage:
    started: float
    seconds: float
    peak_mb: float


def allennlp(*arguments: object, log: Path, threads: int | None = None) -> Usage:
    return usage_of(ALLENNLP, *arguments, log=log, threads=threads)


def usage_of(*command: object, log: Path, threads: int | None = None) -> Usage:
    environment = {**os.environ, **({"OMP_NUM_THREADS": str(threads)} if threads else {})}
    log.parent.mkdir(parents=True, exist_ok=True)
    started = time.time()
    with log.open("w") as output:
        words = list(map(str, command))
        process = subprocess.Popen(words, stdout=output, stderr=output, cwd=ROOT, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words[:2]} failed: see {log}")
    return Usage(started, time.time() - started, usage.ru_maxrss / 1024)


@dataclass
class Run:
    """A config with `settings` (knobs or top-level keys) and then a jsonnet `mixin` added."""

    folder: Path
    config: Path
    settings: Json
    mixin: str = "{}"

    @property
    def archive(self) -> Path:
        return self.folder / "model.tar.gz"

    def write_config(self) -> Path:
        path = self.folder.with_suffix(".jsonnet")
        path.parent.mkdir(parents=True, exist_ok=True)
        parts = f"(import {json.dumps(str(self.config))})", json.dumps(self.settings), self.mixin
        path.write_text(" + ".join(parts))
        return path

    def train(self, threads: int | None = None, reuse: bool = True) -> Json:
        """AllenNLP's metrics, with the command's `seconds` and `peak_mb`."""
        result = self.folder / "result.json"
        if not (reuse and result.exists()):
            arguments = self.write_config(), "-s", self.folder, "-f", "--file-friendly-logging"
            usage = allennlp(
                "train", *arguments, log=self.folder.with_suffix(".log"), threads=threads
            )
            metrics = json.loads((self.folder / "metrics.json").read_text())
            metrics["training_seconds"] = training_seconds(metrics)
            result.write_text(json.dumps({**metrics, **vars(usage)}, indent=2))
        return json.loads(result.read_text())


def training_seconds(metrics: Json) -> float:
    hours, minutes, seconds = map(float, metrics["training_duration"].split(":"))
    return 3600 * hours + 60 * minutes + seconds


def threads_for(jobs: int) -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or max(1, (os.cpu_count() or 1) // jobs))


def train_all(runs: Iterable[Run], args: argparse.Namespace) -> dict[str, Json]:
    """Finished runs are kept, so a command that was stopped goes on where it was."""
    wanted = [run for run in runs if not args.only or run.folder.name in args.only]
    with ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(lambda run: run.train(threads_for(args.jobs)), wanted)
        return {run.folder.name: result for run, result in zip(wanted, results, strict=True)}


def evaluate(archive: Path, path: str | Path, *arguments: object) -> Json:
    output = archive.with_name(archive.name + ".metrics.json")
    log = output.with_suffix(".log")
    allennlp("evaluate", archive, path, "--output-file", output, *arguments, log=log)
    return json.loads(output.read_text())


def time_prediction(archive: Path, questions: Path, *more: object) -> tuple[float, float, float]:
    """Seconds until the archive is loaded, seconds from then to the last answer, and peak MB."""
    output, log = archive.with_name("answers.jsonl"), archive.with_name("predict.log")
    usage = allennlp(
        "predict", archive, questions, "--output-file", output, "--silent", *more, log=log
    )
    stamp = LOADED.findall(log.read_text())[-1]
    loaded = datetime.strptime(stamp, "%Y-%m-%d %H:%M:%S,%f").timestamp()
    return loaded - usage.started, output.stat().st_mtime - loaded, usage.peak_mb


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
