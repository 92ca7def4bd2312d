"""Run by `make test-slim` with the Python of a slim install, which has no pytest."""

import json
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import qa_plugin
from qa_plugin.core.bundle import BUNDLE

ROOT = Path(__file__).resolve().parents[1]
ARCHIVE = ROOT / "tests/released/exported_imported.tar.gz"
DATA = ROOT / "fixtures/squad/dev.json"
QA = Path(sys.executable).with_name("qa")
MAX_MB = 300  # without the two models that come with it


def qa(*arguments):
    return subprocess.run([QA, *arguments], capture_output=True, text=True)


def main(scratch):
    assert not any(map(find_spec, ["torch", "allennlp", "transformers", "qa_plugin.models"]))
    files = [path for path in Path(sys.prefix).rglob("*") if not path.is_symlink()]
    megabytes = sum(path.stat().st_size for path in files if BUNDLE not in path.parents) / 1e6
    assert megabytes <= MAX_MB, megabytes

    predicted = qa("predict", ARCHIVE, DATA, "--use-dataset-reader")
    answers = [json.loads(line)["answer"] for line in predicted.stdout.splitlines()]
    released = json.loads(ARCHIVE.with_name("answers.json").read_text())[ARCHIVE.name]
    assert (answers[::8], predicted.stderr) == ([each["answer"] for each in released], "")

    question = "Who designed the Golden Gate Bridge?"
    assert qa("index", DATA, "--output", scratch / "index").returncode == 0
    ask = pickle.loads(pickle.dumps(qa_plugin.load(ARCHIVE, index=scratch / "index")))
    assert ask(question)["source"] in qa("ask", ARCHIVE, scratch / "index", question).stdout

    assert qa_plugin.load()("Who rang?", "Ida slept while Bo rang.")["answer"] == "Bo"
    documents = ROOT / "fixtures/documents"
    indexed = qa("index", documents, "--output", scratch / "documents")
    assert f"of {len(list(documents.iterdir()))} files" in indexed.stdout, indexed.stderr
    assert "28" in qa("ask", documents, "How many days of holiday do staff get?").stdout

    command = [QA, "serve", ARCHIVE, "--index", scratch / "index", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, body = server.stdout.readline().split()[-1], json.dumps({"question": question})
            with urlopen(f"{address}/answer", body.encode(), timeout=60) as reply:
                assert json.load(reply)["answer"] == ask(question)["answer"]
        finally:
            server.terminate()

    for needs_more in (
        ["train", "a"],
        ["import", "a"],
        ["finetune", "a"],
        ["init", scratch],
        ["ask", "a/b", DATA, "?"],
    ):
        assert "pip install" in qa(*needs_more).stderr, needs_more
    print(f"The slim install answers, indexes and serves, in {megabytes:.0f} MB and its models")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
