"""Runs the manual's Ray Data program on a local cluster, beside `qa predict`. Needs ray[data]."""

import json
import os
import re
from pathlib import Path

from benchmarks import harness
from qa_plugin.core.bundle import DEFAULT_ARCHIVE


def main() -> None:
    args = harness.options(__doc__).parse_args()
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    keys = "id", "question", "passage"
    asked = [{key: record[key] for key in keys} for record in harness.random_questions(300)]
    os.chdir(harness.write_questions(args.out / "ray/questions.jsonl", asked).parent)
    for stale in Path().glob("answers/*"):
        stale.unlink()

    page = (harness.ROOT / "docs/embedding.md").read_text()
    (program,) = re.findall(r"```python\n(import ray\n.*?)```", page, re.DOTALL)
    ray.init(num_cpus=3, include_dashboard=False)  # one of them reads and writes
    exec(program, {"__name__": "__main__"})
    ray.shutdown()

    files = Path("questions.jsonl").resolve(), "--output-file", Path("expected").resolve()
    harness.usage_of(harness.QA, "predict", DEFAULT_ARCHIVE, *files, log=Path("predict.log"))
    found, expected = (
        {
            r["id"]: r["answer"]
            for path in paths
            for r in map(json.loads, path.read_text().splitlines())
        }
        for paths in (Path().glob("answers/*"), [Path("expected")])
    )
    same = sum(found.get(name) == answer for name, answer in expected.items())
    print(f"Ray gives the answer of `qa predict` for {same} of {len(expected)} questions")


if __name__ == "__main__":
    main()
