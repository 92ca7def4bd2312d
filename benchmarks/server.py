"""32 clients on loopback ask dev's questions of `serve` for a minute. Needs an idle machine."""

import json
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from statistics import quantiles

from benchmarks import harness

CLIENTS = 32
Reply = tuple[int, int, bytes, float]  # the question's number, status, body and seconds


def client(port: int, bodies: list[bytes], numbers: Iterator[int], until: float) -> list[Reply]:
    connection, replies = HTTPConnection("127.0.0.1", port), []
    while (started := time.perf_counter()) < until:
        number = next(numbers) % len(bodies)
        connection.request("POST", "/answer", bodies[number])
        response = connection.getresponse()
        replies.append((number, response.status, response.read(), time.perf_counter() - started))
    return replies


@contextmanager
def serving(command: list[object], folder: Path, log: Path) -> Iterator[tuple[int, int]]:
    """The server's process and port, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*map(str, command), "--port", str(port)]
    with (
        log.open("w") as output,
        subprocess.Popen(words, stdout=output, stderr=output, cwd=folder) as server,
    ):
        try:
            while "Serving on" not in log.read_text():
                if server.poll() is not None:
                    raise SystemExit(f"the server did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.1)
            yield server.pid, port
        finally:
            server.terminate()


def resident_mb(process: int) -> int:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * 4 // 1024


def main() -> None:
    parser = harness.archive_options(__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--precision", default="auto")
    args = parser.parse_args()
    archive = harness.linked(args.archive, args.out)
    dev = harness.records(harness.paragraphs(harness.SQUAD_DEV))
    asked = [{key: record[key] for key in ("id", "question", "passage")} for record in dev]
    path = harness.write_questions(archive.with_name("questions.jsonl"), asked)
    override = json.dumps({"model.precision": args.precision})

    def predict_rate() -> float:
        return len(asked) / harness.time_prediction(archive, path, "-o", override)[1]

    before, expected = predict_rate(), harness.answers_of(archive)

    bodies, numbers, memory = [json.dumps(record).encode() for record in asked], count(), []
    command = [harness.QA, "serve", archive, "-o", override]
    with (
        serving(command, harness.ROOT, archive.with_name("serve.log")) as (process, port),
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        until = time.perf_counter() + args.seconds
        clients = [pool.submit(client, port, bodies, numbers, until) for _ in range(CLIENTS)]
        for _ in range(args.seconds // 10):
            time.sleep(10)
            memory.append(resident_mb(process))
        replies = [reply for each in clients for reply in each.result()]

    after = predict_rate()  # a shared machine's speed drifts
    rate, latency = len(replies) / args.seconds, quantiles([r[3] for r in replies], n=100)
    differ = sum(
        any(json.loads(body).get(key) != expected[number][key] for key in ("id", "start", "end"))
        for number, _, body, _ in replies
    )
    print(f"Statuses: {dict(Counter(reply[1] for reply in replies))}; {differ} answers differ")
    share = 2 * rate / (before + after)
    print(
        f"{rate:.0f} questions/s: {share:.0%} of predict's {before:.0f} before, {after:.0f} after"
    )
    print(
        f"p50 {1000 * latency[49]:.0f} ms, p99 {1000 * latency[98]:.0f} ms; MB over time: {memory}"
    )


if __name__ == "__main__":
    main()
