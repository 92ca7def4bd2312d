"""As a library we leave the host alone, go where it sends us, and need no torch to answer."""

import json
import os
import pickle
import sys

import pytest

import qa_plugin
from tests.encoders import tiny_encoder
from tests.support import DEV, RELEASED, dev_inputs, run

EXPORTED = RELEASED / "exported_int8.tar.gz"


def python(program, *arguments, **environment):
    result = run(sys.executable, "-c", program, *arguments, env={**os.environ, **environment})
    return json.loads(result.stdout.splitlines()[-1])


LOAD_AND_LOOK = """
import json, logging, os, random, signal, sys, warnings, numpy, torch
import allennlp.commands  # what that changes is not ours to prevent

def state():
    return {
        "switch interval": sys.getswitchinterval(),
        "hook": id(sys.excepthook),
        "torch's generator": torch.get_rng_state().tolist(),
        "other generators": [random.getstate(), numpy.random.get_state()[1].tolist()],
        "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(),
        "environment": dict(os.environ),
        "log": [logging.root.level, logging.root.manager.disable, len(logging.root.handlers)],
        "signals": [str(signal.getsignal(each)) for each in (signal.SIGINT, signal.SIGTERM)],
        "our filters": [str(each) for each in warnings.filters if "autocast" in str(each)],
    }

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

before = state()
import qa_plugin
ask = qa_plugin.load(index=sys.argv[1])
ask(["Who designed the bridge?"] * 20, ["Bo designed it."] * 20), ask("Who designed the bridge?")
changed = [name for name, value in state().items() if value != before[name]]
start = resident()
numpy.ones(10**8)
print(json.dumps(changed + ["memory"] * (resident() - start > 10**8)))
"""


def test_loading_and_asking_change_nothing_in_the_host():
    assert python(LOAD_AND_LOOK, DEV, OMP_NUM_THREADS="2") == []


FORK = """
import json, os, signal, sys, qa_plugin
answers = []
for ask in map(qa_plugin.load, sys.argv[1:]):
    def both():
        lone, many = ask("Who rang?", "Bo rang. " * 99), ask(["Who?"] * 20, "Al ran. " * 99)
        return [lone["answer"], many[-1]["answer"]]
    expected = both()
    if not (child := os.fork()):
        signal.alarm(40)
        sys.exit(both() != expected)
    answers.append(os.waitpid(child, 0)[1])
print(json.dumps(answers))
"""


def test_a_forked_child_answers_and_exits():
    archives = [RELEASED / f"{name}.tar.gz" for name in ("exported_imported", "bidaf", "imported")]
    assert python(FORK, *archives, OMP_NUM_THREADS="2") == [0, 0, 0]


@pytest.mark.parametrize(
    "name", ["exported_int8", "exported_span", "bidaf", "imported", "ensemble"]
)
def test_a_pickle_holds_the_whole_model_and_its_index(tmp_path, name):
    (archive := tmp_path / "model.tar.gz").write_bytes((RELEASED / f"{name}.tar.gz").read_bytes())
    ask, questions = (
        qa_plugin.load(archive, index=DEV),
        [line["question"] for line in dev_inputs()[:3]],
    )
    expected = ask(questions), ask(dev_inputs()[0])
    archive.unlink()
    ask("Who?", "A private remark.")
    pickled = pickle.dumps(ask)
    assert b"private remark" not in pickled
    copy = pickle.loads(pickled)
    assert (copy(questions), copy(dev_inputs()[0])) == expected


ALL_THE_LIGHT_HALF_DOES = """
import json, sys, qa_plugin
from qa_plugin.commands.main import run
from qa_plugin.server.app import create_app
archive, data, checkpoint = sys.argv[1:]
run(["index", data, "--output", "index"])
run(["ask", archive, "index", "Who designed the bridge?"])
run(["predict", archive, data, "--use-dataset-reader", "--output-file", "answers"])
run(["calibrate", archive, data, "--output", "calibrated.tar.gz"])
run(["report", archive, data])
ask = qa_plugin.load(checkpoint)
assert ask("who rang ?", "bo rang .")["answer"]
create_app(ask.pipeline, ["*"], 1, 1)
print(json.dumps(sorted({"torch", "allennlp", "transformers", "spacy"} & set(sys.modules))))
"""


def test_the_light_half_imports_no_torch_and_leaves_nothing_at_home(tmp_path):
    """A checkpoint is converted in another process. ONNX Runtime's telemetry would store an id."""
    (home := tmp_path / "home").mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "ORT_", "CI"))}
    options = {"cwd": tmp_path, "env": {**environment, "HOME": str(home)}}
    result = run(
        sys.executable, "-c", ALL_THE_LIGHT_HALF_DOES, EXPORTED, DEV, tiny_encoder(), **options
    )
    assert json.loads(result.stdout.splitlines()[-1]) == []
    assert [path for path in home.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    "imports",
    ["import qa_plugin, allennlp.models", "import qa_plugin.patches"],
)
def test_our_parts_are_registered_whichever_is_imported_first(imports):
    names = "from allennlp.models import Model; print(json.dumps(Model.list_available()))"
    assert "qa_bidaf" in python(f"import json; {imports}; {names}")
