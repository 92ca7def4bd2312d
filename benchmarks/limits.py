"""How `predict` scales with file and passage, and how soon input past a limit is refused."""

import json
import resource
import time
from itertools import chain, cycle, islice
from pathlib import Path

import qa_plugin
from benchmarks import harness
from qa_plugin.inference.stream import predict_file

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


def refusals(archive: Path, path: Path) -> None:
    # A cap on data, not on address space: torch's CUDA build maps more than this in libraries.
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    predictor = qa_plugin.load(archive).predictor
    for name, record in PAST_THE_LIMITS.items():
        path.write_text(json.dumps(record))
        started = time.perf_counter()
        (result,) = predict_file(predictor, str(path), None)
        print(f"{name}: {time.perf_counter() - started:.2f} s, {result['error']}")


def main() -> None:
    args = harness.archive_options(__doc__).parse_args()
    archive, path = harness.linked(args.archive, args.out), args.out / "limits.jsonl"
    for part in harness.chosen([files, passages, refusals], args):
        part(archive, path)
    path.unlink()


if __name__ == "__main__":
    main()
