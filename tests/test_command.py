"""`qa`, as a user runs it."""

import json
import os
import re
import subprocess
import sys

import pytest

from qa_plugin import InputError
from qa_plugin.commands import COMMANDS
from tests.support import DEV, FIXTURES, QA, RELEASED, json_lines, predictor_of, run, tiny_config

EXPORTED = RELEASED / "exported_imported.tar.gz"
# Any attempt to reach another machine would leave this file.
WATCHED = """
import sys
sys.addaudithook(lambda event, _: event == "socket.getaddrinfo" and open({!r}, "w") and 1 / 0)
"""


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example(qa, capsys, name):
    with pytest.raises(SystemExit):
        qa(name, "--help")
    shown = capsys.readouterr().out
    assert f"example:\n  qa {name} " in shown and "--verbose" in shown


def test_the_overview_imports_nothing_slow():
    imported = run(sys.executable, "-X", "importtime", "-m", "qa_plugin", "--help")
    assert all(name in imported.stdout for name in COMMANDS)
    assert not re.search(r"\| +(numpy|torch|regex)$", imported.stderr, re.MULTILINE)


@pytest.mark.classic
@pytest.mark.parametrize("mixin", ["{}", "(import 'DISTRIBUTED')"], ids=["alone", "distributed"])
def test_training_shows_a_line_an_epoch_and_reaches_nowhere(tmp_path, mixin):
    mixin = mixin.replace(
        "DISTRIBUTED", str(FIXTURES.parent / "training_configs/lib/distributed.libsonnet")
    )
    data = f"train_data_path: '{DEV}', validation_data_path: '{DEV}'"
    config = tiny_config(tmp_path, "bidaf", f"{mixin} + {{ epochs:: 2, {data} }}")
    (tmp_path / "sitecustomize.py").write_text(WATCHED.format(str(tmp_path / "reached")))
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    result = run(QA, "train", config, "-s", "run", cwd=tmp_path, env=environment)
    lines = (result.stdout + result.stderr).splitlines()
    assert [line.split(":")[0] for line in lines[:-1]] == ["Epoch 1/2", "Epoch 2/2"]
    assert "run/model.tar.gz" in lines[-1] and "validation F1" in lines[0]
    assert "allennlp.training" in next(tmp_path.glob("run/out*.log")).read_text()
    assert not (tmp_path / "reached").exists()


@pytest.mark.classic
def test_predict_prints_only_its_results_unless_verbose(tmp_path):
    command = QA, "predict", RELEASED / "bidaf.tar.gz", FIXTURES / "questions.jsonl"
    quiet, verbose = run(*command, cwd=tmp_path), run(*command, "--verbose", cwd=tmp_path)
    assert len([json.loads(line)["answer"] for line in quiet.stdout.splitlines()]) == 6
    assert (quiet.stderr, verbose.stdout) == ("", quiet.stdout)
    assert "INFO - allennlp" in verbose.stderr


def test_a_fault_is_one_line():
    result = run(QA, "predict", EXPORTED, "missing.jsonl", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "error: missing.jsonl: cannot be read: No such file or directory\n"


def test_standard_input_is_a_conversation():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([QA, "predict", EXPORTED, "-"], **pipes) as process:
        for number in range(2):
            print(
                json.dumps({"id": number, "question": "who ?", "passage": "bo"}),
                file=process.stdin,
                flush=True,
            )
            assert json.loads(process.stdout.readline())["id"] == number


def test_predict_takes_allennlps_options_and_gives_its_answers(qa, archive_of, tmp_path):
    archive, questions = archive_of("bidaf"), FIXTURES / "questions.jsonl"
    expected = [
        r["answer"] for r in predictor_of(archive).predict_batch_json(json_lines(questions))
    ]
    for options in (["--batch-size", 1], ["--weights-file", archive.with_name("best.th")]):
        files = questions, "--output-file", tmp_path / "out", "--silent"
        qa("predict", archive, *files, "--predictor", "qa_lines", *options)
        assert (tmp_path / "out").read_text().splitlines() == expected


@pytest.mark.parametrize(
    "arguments",
    [["train", "a.jsonnet"], ["export", "a"], ["predict", RELEASED / "bidaf.tar.gz", "-"]],
    ids=lambda arguments: arguments[0],
)
def test_what_needs_the_other_half_says_which_line_installs_it(qa, monkeypatch, arguments):
    monkeypatch.setattr("qa_plugin.core.installs.has_training_half", lambda: False)
    with pytest.raises(InputError, match=r"needs the full package.*\n +pip install"):
        qa(*arguments)
