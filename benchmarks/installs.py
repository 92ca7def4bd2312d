"""The README's installs in clean environments, on each Python: a wheel, a git URL, and slim."""

import argparse
import json
import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT
from benchmarks.server import serving

COMPLETION = "install --no-deps allennlp==2.10.1 allennlp-models==2.10.1"
FIRST_STEPS = [
    """allennlp train training_configs/bidaf.jsonnet -s run -o '{"trainer.num_epochs": 1}'""",
    "allennlp evaluate run/model.tar.gz fixtures/squad/dev.json",
    "allennlp predict pretrained/bidaf-squad.tar.gz fixtures/questions.jsonl --output-file answers",
]


def check(python: str, source: str, folder: Path) -> str:
    environment = {**os.environ, "PATH": f"{folder}/venv/bin{os.pathsep}{os.environ['PATH']}"}

    def run(command: str | list[str], cwd: Path = folder) -> str:
        shell = isinstance(command, str)
        done = subprocess.run(
            command, shell=shell, cwd=cwd, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout.strip()

    run([python, "-m", "venv", "venv"])
    if source.endswith("slim"):
        run(["pip", "install", source])
        alone = run(["python", "-I", str(ROOT / "tests/slim_install.py")])
        run(["pip", "install", "transformers>=5"])
        run("pip check")
        exported = ROOT / "tests/released/exported_imported.tar.gz"
        run(["qa", "predict", str(exported), str(ROOT / "fixtures/questions.jsonl")])
        return f"{run('python --version')}: {alone}; it also answers beside transformers 5"
    run(["pip", "install", "--no-compile", f"qa_plugin[serve] @ {source}"])
    if "3.10" not in (version := run("python --version")):
        run(f"pip {COMPLETION}")
    run("qa init experiment")
    for step in FIRST_STEPS:
        run(step, folder / "experiment")
    first = json.loads((folder / "experiment/answers").read_text().splitlines()[0])
    served = ask_server(folder / "venv/bin/allennlp", folder / "experiment")
    return f"{version} predicts {first['answer']!r} and serves {served!r}"


def ask_server(allennlp: Path, experiment: Path) -> str:
    question = (experiment / "fixtures/questions.jsonl").read_bytes().splitlines()[0]
    command = [allennlp, "serve", "pretrained/bidaf-squad.tar.gz"]
    with serving(command, experiment, experiment / "serve.log") as (_, port):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/answer", question)
        return json.load(connection.getresponse())["answer"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", help="interpreters")
    parser.add_argument("--only", choices=["wheel", "git", "slim"])
    args = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    # What is committed. Older pips refuse a URL without a host beside extras.
    url = "git+" + ROOT.as_uri().replace("//", "//localhost", 1)
    with TemporaryDirectory() as built:
        build = "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", built, url
        subprocess.run([sys.executable, *build], check=True)
        sources = {"wheel": next(Path(built).glob("*.whl")).as_uri(), "git": url}
        sources["slim"] = f"{url}#subdirectory=slim"
        for python in args.pythons:
            for name in [args.only] if args.only else sources:
                with TemporaryDirectory() as folder:
                    started, outcome = time.time(), check(python, sources[name], Path(folder))
                    print(f"From {name}: {outcome} after {time.time() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
