"""An archive through each interface, on one question and on a file. Needs an idle machine."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import qa_plugin
from benchmarks import harness
from benchmarks.harness import QA, Json
from benchmarks.server import client, serving

CLIENTS, SERVER_SECONDS = 8, 4


def through_api(archive: Path, asked: list[Json], index: Path | None) -> Json:
    """No question is asked twice, since a model may keep what it has read."""
    ask = qa_plugin.load(archive, index=index)
    first, singly, together = asked[0], asked[1::4], [q for n, q in enumerate(asked) if n % 4 > 1]
    ask(first)
    started = time.perf_counter()
    for question in singly:
        ask(question)
    between = time.perf_counter()
    ask(together)
    return {
        "API, singly": len(singly) / (between - started),
        "API, a list": len(together) / (time.perf_counter() - between),
    }


def through_commands(archive: Path, asked: list[Json], index: Path | None) -> Json:
    def seconds(questions: list[Json]) -> float:
        path = harness.write_questions(archive.with_name("asked.jsonl"), questions)
        command = QA, "predict", archive, path, *_index_option(index)
        return harness.usage_of(*command, log=archive.with_name("qa.log")).seconds

    one, whole = seconds(asked[:1]), seconds(asked)
    options = ("--predictor-args", json.dumps({"index": str(index)})) if index else ()
    loading, rest, _ = harness.time_prediction(archive, archive.with_name("asked.jsonl"), *options)
    return {
        "qa predict": (len(asked) - 1) / (whole - one),
        "allennlp predict": len(asked) / rest,
        "seconds for one question by qa": one,
        "seconds for allennlp to start": loading,
    }


def through_server(archive: Path, asked: list[Json], index: Path | None) -> Json:
    bodies, numbers = [json.dumps(question).encode() for question in asked], count()
    command = [QA, "serve", archive, *_index_option(index)]
    with (
        serving(command, harness.ROOT, archive.with_name("serve.log")) as (_, port),
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        started = time.perf_counter()
        until = started + SERVER_SECONDS
        clients = [pool.submit(client, port, bodies, numbers, until) for _ in range(CLIENTS)]
        statuses = [status for each in clients for _, status, _, _ in each.result()]
        seconds = time.perf_counter() - started
    if set(statuses) != {200}:
        raise SystemExit(f"the server gave the statuses {set(statuses)}")
    return {"server": len(statuses) / seconds}


def _index_option(index: Path | None) -> list[object]:
    return ["--index", index] if index else []


def main() -> None:
    parser = harness.archive_options(__doc__)
    parser.add_argument("questions", type=Path, help="JSON Lines that the server would take")
    parser.add_argument("--index", type=lambda path: Path(path).resolve())
    args = parser.parse_args()
    archive = harness.linked(args.archive, args.out)
    asked = list(map(json.loads, args.questions.read_text().splitlines()))
    print(f"{len(asked)} questions; rates are a second")
    for timed in through_commands, through_server, through_api:
        for name, figure in timed(archive, asked, args.index).items():
            print(f"{name}: {figure:.1f}", flush=True)


if __name__ == "__main__":
    main()
