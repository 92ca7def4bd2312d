import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from allennlp.commands.train import train_model_from_file
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model, load_archive
from allennlp.predictors import Predictor

from qa_plugin.core.types import Example, Passage
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.readers import SquadReader
from tests.encoders import tiny_encoder

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "fixtures"
CONFIGS = ROOT / "training_configs"
DEV = FIXTURES / "squad" / "dev.json"
MAIN_MODELS = ["bidaf", "span_transformer", "seq2seq_transformer"]
WHOLE_FILES = "{ dataset_reader+: { max_instances: null } }"
# Markup, and emoji that JavaScript counts twice, ahead of the answer.
AWKWARD_PASSAGE = (
    "\U0001f469\u200d\U0001f52c\U0001f600 </script><script>document.title = 'run'</script> "
    "<b>Note</b> &amp; <!-- more. The bridge was designed by Mira Holt in 1932."
)
ALLENNLP = str(Path(sys.executable).with_name("allennlp"))
QA = str(Path(sys.executable).with_name("qa"))
RELEASED = ROOT / "tests" / "released"


def tiny_config(folder, name, mixin="{}"):
    """The shipped config, made small."""
    path = Path(folder) / "tiny.jsonnet"
    path.parent.mkdir(parents=True, exist_ok=True)
    parts = CONFIGS / f"{name}.jsonnet", FIXTURES / "tiny.libsonnet"
    if name.endswith("reader_cloze"):
        mixin = f"{{ reader:: '{RELEASED / 'imported.tar.gz'}' }} + {mixin}"
    if "pretrained" in name:
        mixin = f"{{ encoder:: '{tiny_encoder()}' }} + {mixin}"
    path.write_text(" + ".join([*(f"(import {json.dumps(str(p))})" for p in parts), mixin]))
    return path


def train(folder, name, mixin="{}", overrides=""):
    train_model_from_file(tiny_config(folder, name, mixin), Path(folder) / "run", overrides)
    return Path(folder) / "run" / "model.tar.gz"


def untrained(folder, name, mixin="{}"):
    params = Params.from_file(tiny_config(folder, name, mixin))
    reader = DatasetReader.from_params(params["dataset_reader"])
    vocab = Vocabulary.from_instances(reader.read(params["train_data_path"]))
    return Model.from_params(params["model"], vocab=vocab).eval(), reader


def batch_of(examples, reader):
    return QuestionBatch(list(map(reader.tokenize, examples)), reader.token_indexers)


def predictions_of(examples, model, reader, top_k=1):
    engine = model.engine(reader)
    return engine.predict(list(map(engine.tokenize, examples)), [top_k] * len(examples))


def predictor_of(archive, overrides="", **arguments):
    loaded = load_archive(str(archive), overrides=overrides)
    return Predictor.from_archive(loaded, extra_args=arguments)


def example(question, *passages, **rest):
    return Example(question, tuple(map(Passage, passages)), **rest)


def dev_examples():
    return list(SquadReader().examples(DEV))


def dev_inputs():
    return [
        {"id": e.id, "question": e.question, "passage": e.passages[0].text} for e in dev_examples()
    ]


def run(*command, check=True, **options):
    options = {"cwd": ROOT, "capture_output": True, "text": True, "timeout": 400, **options}
    result = subprocess.run(list(map(str, command)), **options)
    assert not (check and result.returncode), result.stdout[-3000:] + result.stderr[-3000:]
    return result


def json_lines(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return [json.loads(line, parse_constant=refuse) for line in Path(path).read_text().splitlines()]


def code_blocks(page):
    """Each fenced block of a Markdown page, as its language and its text."""
    return re.findall(r"^```(\w+)\n(.*?)^```", Path(page).read_text(), re.DOTALL | re.MULTILINE)


def real_data(name):
    if "QA_DATA" not in os.environ:
        pytest.skip("needs real data in QA_DATA")
    return Path(os.environ["QA_DATA"], name)
