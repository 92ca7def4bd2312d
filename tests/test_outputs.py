"""No command loses a user's file, and a failure to write is one true line."""

import gzip
import json
import os
import shutil
import sys

import pytest

from qa_plugin import InputError
from qa_plugin.documents.building import open_index
from tests.encoders import tiny_encoder
from tests.support import DEV, FIXTURES, json_lines, run, tiny_config

LINE = json.dumps({"question": "Who rang?", "passage": "Bo rang twice."}) + "\n"


@pytest.fixture
def here(archive_of, tmp_path, monkeypatch):
    """A folder with a model and data, each also under a link's name."""
    shutil.copy(archive_of("bidaf"), tmp_path / "model.tar.gz")
    shutil.copy(DEV, tmp_path / "dev.json")
    shutil.copy(FIXTURES / "questions.jsonl", tmp_path)
    (tmp_path / "symbolic").symlink_to("questions.jsonl")
    os.link(tmp_path / "dev.json", tmp_path / "hard")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "predict model.tar.gz questions.jsonl --output-file questions.jsonl",
        "predict model.tar.gz questions.jsonl --output-file symbolic",
        "predict model.tar.gz questions.jsonl --output-file ./model.tar.gz",
        "evaluate model.tar.gz dev.json --output-file hard",
        "evaluate model.tar.gz dev.json --predictions-output-file dev.json",
        "evaluate model.tar.gz hard,dev.json --output-file new,model.tar.gz",
        "convert dev.json hard --force",
        "convert dev.json missing/../dev.json",
        "predict model.tar.gz symbolic --output-file missing/../questions.jsonl",
        "calibrate model.tar.gz dev.json --output model.tar.gz --force",
        "ensemble model.tar.gz --output model.tar.gz --force",
    ],
)
def test_an_output_may_not_be_an_input(allennlp, here, command):
    before = contents(here)
    with pytest.raises(InputError, match="would overwrite the input"):
        allennlp(*command.split())
    assert contents(here) == before


@pytest.mark.parametrize(
    "command",
    [
        "evaluate model.tar.gz dev.json --output-file a --predictions-output-file ./a",
        "convert dev.json codes --codes codes --learn 9",
    ],
)
def test_two_outputs_may_not_be_one_file(allennlp, here, command):
    with pytest.raises(InputError, match="two outputs"):
        allennlp(*command.split())


@pytest.mark.parametrize("given", [None, "", "not JSON\n"])
def test_earlier_answers_survive_a_run_that_answers_nothing(allennlp, here, given):
    (here / "answers").write_text("earlier\n")
    if given is not None:
        (here / "input").write_text(given)
    before = contents(here)
    with pytest.raises(InputError):
        allennlp("predict", "model.tar.gz", "input", "--output-file", "answers")
    assert contents(here) == before
    allennlp("predict", "model.tar.gz", "questions.jsonl", "--output-file", "answers")
    assert len(json_lines(here / "answers")) == 6


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("convert dev.json {}", "out.txt"),
        ("convert dev.json {}", "link.txt"),
        ("report model.tar.gz dev.json --output {}", "out.html"),
        ("calibrate model.tar.gz dev.json --output {}", "out.tar.gz"),
        ("ensemble model.tar.gz --output {}", "out.tar.gz"),
        ("export model.tar.gz --output {}", "out.tar.gz"),
        ("import ENCODER --output {}", "out.tar.gz"),
    ],
)
def test_what_exists_is_refused_at_once_unless_forced(allennlp, here, command, output):
    if output == "link.txt":
        (here / output).symlink_to("elsewhere")
    (here / output).write_text("precious")
    arguments = command.format(output).replace("ENCODER", tiny_encoder()).split()
    with pytest.raises(InputError, match="exists already; --force"):  # before its input is missed
        allennlp(arguments[0], "missing.tar.gz", *arguments[2:])
    assert (here / output).read_text() == "precious"
    allennlp(*arguments, "--force")
    assert (here / output).read_bytes() != b"precious"


def test_force_replaces_an_index_but_no_other_folder(allennlp, here):
    allennlp("index", "dev.json", "--output", "index")
    with pytest.raises(InputError, match="exists already"):
        allennlp("index", "questions.jsonl", "--output", "index")
    allennlp("index", "questions.jsonl", "--output", "index", "--force")
    assert open_index(here / "index").passages[0].file == "questions.jsonl"
    (here / "mine").mkdir()
    with pytest.raises(InputError, match="only an index"):
        allennlp("index", "dev.json", "--output", "missing/../mine", "--force")


def test_force_deletes_no_run_that_holds_the_configs_inputs(allennlp, here):
    config = tiny_config(here, "bidaf", f"{{ train_data_path: '{here}/dev.json' }}")
    with pytest.raises(InputError, match="would overwrite the input"):
        allennlp("train", config, "-s", here, "--force")
    assert (here / "dev.json").exists()


def test_replaced_answers_stay_private_and_compressed(allennlp, here):
    (here / "answers.gz").touch(0o600)
    allennlp("predict", "model.tar.gz", "questions.jsonl", "--output-file", "answers.gz")
    assert (here / "answers.gz").stat().st_mode & 0o777 == 0o600
    assert gzip.decompress((here / "answers.gz").read_bytes()).count(b"\n") == 6


@pytest.mark.parametrize(
    "command",
    [
        "predict model.tar.gz questions.jsonl --output-file",
        "evaluate model.tar.gz dev.json --output-file",
        "convert dev.json",
        "ensemble model.tar.gz --output",
    ],
)
def test_an_output_that_cannot_be_a_file_is_named(allennlp, here, command):
    (here / "folder").mkdir()
    with pytest.raises(InputError, match="folder: this is a folder"):
        allennlp(*command.split(), "folder")
    with pytest.raises(InputError, match="cannot be written"):
        allennlp(*command.split(), "dev.json/below")


def test_a_device_is_written_to_and_not_replaced(allennlp, here):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    allennlp("evaluate", "model.tar.gz", "dev.json", "--output-file", "pipe")
    assert "f1" in json.loads(os.read(reader, 10_000))
    os.close(reader)


# A limit on the size of files fails a write as a full disk does, and needs no privileges.
WITH_LITTLE_ROOM = """
import resource, runpy, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
runpy.run_module("qa_plugin", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("room", "command"),
    [
        (2_000, "index dev.json --output out"),
        (20_000, "predict model.tar.gz questions.jsonl --output-file out"),
        (100_000, "train CONFIG -s run"),
    ],
)
def test_a_full_disk_is_one_true_line_and_leaves_nothing(here, room, command):
    paths = "{ train_data_path: 'dev.json', validation_data_path: null }"
    arguments = command.replace("CONFIG", str(tiny_config(here, "bidaf", paths))).split()
    (scratch := here / "scratch").mkdir()
    before, environment = set(here.iterdir()), {**os.environ, "TMPDIR": str(scratch)}
    options = {"cwd": here, "env": environment, "check": False}
    result = run(sys.executable, "-c", WITH_LITTLE_ROOM, room, *arguments, **options)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "cannot be written: File too large" in result.stderr.splitlines()[-1]
    assert set(here.iterdir()) - before <= {here / "run"}
    assert not list(here.rglob("*partial*")) and not list(scratch.glob("tmp*"))
