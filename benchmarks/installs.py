"""The README's install in clean environments: from a wheel and from a git URL, on each Python."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT

COMPLETION = "install --no-deps allennlp==2.10.1 allennlp-models==2.10.1"
FIRST_STEPS = [
    """allennlp train training_configs/bidaf.jsonnet -s run -o '{"trainer.num_epochs": 1}'""",
    "allennlp evaluate run/model.tar.gz fixtures/squad/dev.json",
    "allennlp predict pretrained/bidaf-squad.tar.gz fixtures/questions.jsonl --output-file answers",
]


def check(python: str, source: str, folder: Path) -> str:
    environment = {**os.environ, "PATH": f"{folder}/venv/bin{os.pathsep}{os.environ['PATH']}"}
    environment.pop("PYTHONPATH", None)

    def run(command: str | list[str], cwd: Path = folder) -> str:
        shell = isinstance(command, str)
        done = subprocess.run(
            command, shell=shell, cwd=cwd, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout.strip()

    run([python, "-m", "venv", "venv"])
    run(["pip", "install", "--no-compile", source])
    if "3.10" not in (version := run("python --version")):
        run(f"pip {COMPLETION}")
    run("python -m qa_plugin init experiment")
    for step in FIRST_STEPS:
        run(step, folder / "experiment")
    first = json.loads((folder / "experiment/answers").read_text().splitlines()[0])
    return f"{version} answers {first['answer']!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", help="interpreters")
    parser.add_argument("--only", choices=["wheel", "git"])
    args = parser.parse_args()
    url = f"git+{ROOT.as_uri()}"  # what is committed
    with TemporaryDirectory() as built:
        build = "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", built, url
        subprocess.run([sys.executable, *build], check=True)
        sources = {"wheel": str(next(Path(built).glob("*.whl"))), "git": url}
        for python in args.pythons:
            for name in [args.only] if args.only else sources:
                with TemporaryDirectory() as folder:
                    started, outcome = time.time(), check(python, sources[name], Path(folder))
                    print(f"From {name}: {outcome} after {time.time() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
