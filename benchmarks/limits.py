"""How `predict` scales with file and passage, its peak memory, and how soon it refuses."""

import json
import resource
import time
from itertools import chain, cycle, islice
from pathlib import Path

import qa_plugin
from benchmarks import harness
from qa_plugin.formats.requests import request_entries
from qa_plugin.runtime.stream import answer_all

GOOD = {"question": "Who rang?", "passage": "Bo rang."}
PAST_THE_LIMITS = {
    "question": {**GOOD, "question": "why " * 250_000},
    "passage": {**GOOD, "passage": "word " * 2_000_000},
    "passages": {"question": "Who?", "passages": ["Bo"] * 100_000},
    "candidates": {**GOOD, "candidates": ["Bo"] * 100_000},
    "top_k": {**GOOD, "top_k": 10**12},
    "line": {**GOOD, "passage": "word " * 20_000_000},
}


def files(archive: Path, path: Path) -> None:
    questions = harness.sample(harness.SQUAD_DEV, 10_570)
    for count in (10_570, 105_700):
        harness.write_questions(path, islice(cycle(questions), count))
        _, seconds, peak = harness.time_prediction(archive, path)
        print(f"{count:,} questions: {seconds:.1f} s, peak {peak:.0f} MB")


def passages(archive: Path, path: Path) -> None:
    texts = (paragraph["context"].split() for paragraph in harness.paragraphs(harness.SQUAD_DEV))
    words = list(chain.from_iterable(texts))
    for count in (20_000, 200_000):
        path.write_text(json.dumps({**GOOD, "passage": " ".join(words[:count])}))
        _, seconds, peak = harness.time_prediction(archive, path)
        print(f"A passage of {count:,} words: {seconds:.1f} s, peak {peak:.0f} MB")


def memory(archive: Path, path: Path) -> None:
    """Requests within the limits that are small, or quick, and yet ask for much."""
    question, everything = "!" * 1000 + "京" * 1000, {"top_k": 1000, "explain": True}
    requests = {
        "1,000 passages, the longest question": {"question": question, "passages": ["a"] * 1000},
        "full windows, the longest question": {"question": question, "passage": "京" * 4000},
        "40 words in 5 MB of blanks": {**GOOD, "passage": ("a" + " " * 124_000) * 40},
        "a line of empty lists": {**GOOD, "unused": [[]] * 240_000},
    }
    for name, request in requests.items():
        _peak(archive, path, name, {**request, **everything})


def largest(archive: Path, path: Path) -> None:
    """The longest passages that each kind of request may have. They take minutes each."""
    words = " ".join(f"{number:x}" for number in range(10**6))[:5_000_000]
    _peak(archive, path, "5,000,000 tokens", {**GOOD, "passage": "京" * 5_000_000})
    _peak(archive, path, "5 MB of distinct words", {**GOOD, "passage": words})
    _peak(archive, path, "per_token", {**GOOD, "passage": "a " * 999_000, "per_token": True})
    _peak(archive, path, "candidates", {**GOOD, "passage": "京" * 500_000, "candidates": ["京"]})


def _peak(archive: Path, path: Path, name: str, request: harness.Json) -> None:
    harness.write_questions(path, [request, GOOD])  # so that a refusal does not end the run
    output = path.with_suffix(".out")
    command = harness.QA, "predict", archive, path, "--output-file", output
    usage = harness.usage_of(*command, log=path.with_suffix(".log"))
    with output.open() as results:
        outcome = json.loads(results.readline()).get("error", "answered")
    print(f"{name}: {usage.seconds:.0f} s, peak {usage.peak_mb:.0f} MB, {outcome}", flush=True)


def refusals(archive: Path, path: Path) -> None:
    # A cap on data, not on address space: torch's CUDA build maps more than this in libraries.
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    pipeline = qa_plugin.load(archive).pipeline
    for name, record in PAST_THE_LIMITS.items():
        path.write_text(json.dumps(record))
        started = time.perf_counter()
        (result,) = answer_all(pipeline, request_entries(str(path)))
        print(f"{name}: {time.perf_counter() - started:.2f} s, {result['error']}")


def main() -> None:
    args = harness.archive_options(__doc__).parse_args()
    archive, path = harness.linked(args.archive, args.out), args.out / "limits.jsonl"
    for part in harness.chosen([files, passages, memory, largest, refusals], args):
        part(archive, path)
    path.unlink()


if __name__ == "__main__":
    main()
