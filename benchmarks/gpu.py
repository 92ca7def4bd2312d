"""
Checks and times each top-level config on a GPU, offline, from the bundled samples alone.

Each trains for a few steps. Its losses must be finite, and in fp32 its archive must answer alike
on the CPU and on the device. Rates are at the config's own precision. The samples' passages are
short and are read again and again, so the rates compare devices and do not foretell SQuAD's.
"""

import argparse
import json
import math
import os
import sys
import time
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

os.environ["HF_HUB_OFFLINE"] = "1"  # it is read on import

import torch
import transformers
from allennlp.commands.train import train_model_from_file
from allennlp.common import Params
from allennlp.training import GradientDescentTrainer, TrainerCallback
from huggingface_hub.errors import LocalEntryNotFoundError, OfflineModeIsEnabled

from benchmarks import harness
from benchmarks.harness import Json, Run
from qa_plugin.commands.process import become_command
from qa_plugin.core.errors import first_line
from qa_plugin.data.field import FIELD_NAME
from qa_plugin.runtime.api import Answerer
from qa_plugin.runtime.options import LoadOptions
from qa_plugin.runtime.pipeline import RETRIEVE
from qa_plugin.runtime.predicting import results_for
from tests.encoders import tiny_encoder

TOLERANCE = 0.01  # relative, since all scores of a barely trained model are small
WARM_UP = 0.25  # the share of the steps that is not timed
STEP_LOG = "steps.jsonl"
MINILM_SHAPE = {
    "hidden_size": 384,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
    "intermediate_size": 1536,
}
DEBERTA_V3_ATTENTION = {
    "relative_attention": True,
    "position_buckets": 256,
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
}


class CheckError(Exception):
    """A model ran, and gave something wrong."""


class NotOfflineError(Exception):
    """A config needs a download that nothing here stands in for."""


class Step(NamedTuple):
    questions: int
    loss: float
    ended: float  # in seconds
    device: int


class Row(NamedTuple):
    """Of the table. Rates are questions a second."""

    config: str
    result: str
    training: str = ""
    prediction: str = ""
    note: str = ""


@TrainerCallback.register("step_log")
class StepLog(TrainerCallback):
    """Writes each training `Step` to the run's folder."""

    def on_batch(  # type: ignore[override]
        self,
        trainer: GradientDescentTrainer,
        batch_inputs: list[Json],
        batch_outputs: list[Json],
        *_: Any,
        is_training: bool,
        **__: Any,
    ) -> None:
        if not is_training:
            return
        questions = sum(len(batch[FIELD_NAME].examples) for batch in batch_inputs)
        loss = sum(output["loss"].item() for output in batch_outputs)  # waits for the device
        index = next(trainer.model.parameters()).device.index
        step = Step(questions, loss, time.perf_counter(), -1 if index is None else index)
        with Path(self.serialization_dir, STEP_LOG).open("a") as file:
            print(json.dumps(step), file=file)


@cache
def random_encoder(family: str, out: Path) -> str:
    """A checkpoint of MiniLM's shape, with random weights and a small vocabulary."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder())
    attention = DEBERTA_V3_ATTENTION if family == "deberta-v2" else {}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), **MINILM_SHAPE, **attention
    )
    folder = str(out / family)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def stand_ins(config: Path, out: Path) -> Json:
    """The knobs that replace a config's pretrained text encoder, if it has one to download."""
    settings = Params.from_file(config).as_flat_dict()
    for value in settings.values():
        if isinstance(value, str) and "://" in value:
            raise NotOfflineError(f"it downloads {value}")
    encoder = settings.get("dataset_reader.tokenizer.model_name")
    if not encoder or Path(encoder).exists():
        return {}
    return {"encoder": random_encoder("deberta-v2" if "deberta" in encoder else "bert", out)}


def train(run: Run, device: int) -> float:
    """-> questions a second"""
    train_model_from_file(run.write_config(), run.folder)
    steps = [Step(*json.loads(line)) for line in (run.folder / STEP_LOG).read_text().splitlines()]
    if steps[-1].device != device:
        raise CheckError(f"it trained on device {steps[-1].device}")
    metrics = json.loads((run.folder / "metrics.json").read_text())
    losses = [*(step.loss for step in steps), metrics["validation_loss"]]
    if not all(map(math.isfinite, losses)):
        raise CheckError("a loss is not finite")
    untimed, *timed = steps[math.ceil(WARM_UP * len(steps)) - 1 :]
    return sum(step.questions for step in timed) / (timed[-1].ended - untimed.ended)


def load(archive: Path, device: int, precision: str | None = None) -> Answerer:
    """It always answers, or a barely trained model would leave nothing to compare."""
    options = LoadOptions(
        cuda_device=device,
        precision=precision,
        no_answer=False,
        lone_questions=False,
        any_task=True,
    )
    answerer = Answerer(str(archive), options, None, RETRIEVE)
    if answerer.predictor.cuda_device != device:
        raise CheckError(f"it was loaded on device {answerer.predictor.cuda_device}")
    return answerer


def predict(answerer: Answerer, path: str) -> list[Json]:
    results = list(results_for(answerer.pipeline, path, answerer.data_format, None))
    for result in results:
        if "error" in result:
            raise CheckError(result["error"])
    return results


def agree(expected: Json, found: Json) -> bool:
    """Rounding may swap two answers that tie."""

    def as_likely(answer: Json) -> bool:
        return math.isclose(answer["score"], expected["score"], rel_tol=TOLERANCE)

    tied = [answer["answer"] for answer in expected["answers"] if as_likely(answer)]
    return as_likely(found) and found["answer"] in [expected["answer"], *tied]


def compare_with_cpu(archive: Path, path: str, device: int) -> None:
    # By default, cuDNN rounds an fp32 LSTM's products to TF32.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        on_cpu, on_device = (predict(load(archive, where, "fp32"), path) for where in (-1, device))
    for number, (expected, found) in enumerate(zip(on_cpu, on_device, strict=True), 1):
        if not agree(expected, found):
            first, second = (f"{r['answer']!r} at {r['score']:.4g}" for r in (expected, found))
            raise CheckError(f"question {number}: {first} on the CPU, {second} on the device")


def prediction_rate(answerer: Answerer, path: str, seconds: float) -> float:
    predict(answerer, path)  # the first pass sets up kernels
    questions, started = 0, time.perf_counter()
    while not questions or time.perf_counter() - started < seconds:
        questions += len(predict(answerer, path))
    return questions / (time.perf_counter() - started)


def check(config: Path, out: Path, args: argparse.Namespace) -> Row:
    replaced = stand_ins(config, out)
    mixin = f"""{{
      teacher_cache:: {json.dumps(str(out / "soft_labels.jsonl"))},
      data_loader+: {{ batches_per_epoch: {args.steps} }},
      trainer+: {{ num_epochs: 1, cuda_device: {args.device}, callbacks: ['step_log'] }},
    }}"""
    run = Run(out / config.stem, config, replaced, mixin)
    training = train(run, args.device)
    path = Params.from_file(config)["validation_data_path"]
    compare_with_cpu(run.archive, path, args.device)
    prediction = prediction_rate(load(run.archive, args.device), path, args.seconds)
    note = "a random encoder of MiniLM's shape" if replaced else ""
    return Row(config.stem, "passed", f"{training:,.0f}", f"{prediction:,.0f}", note)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def outcome(config: Path, out: Path, args: argparse.Namespace) -> Row:
    """One config's failure does not stop the others."""
    print(f"Checking {config.name}", file=sys.stderr)
    try:
        return check(config, out, args)
    except Exception as error:
        offline = NotOfflineError, LocalEntryNotFoundError, OfflineModeIsEnabled
        if any(isinstance(cause, offline) for cause in causes(error)):
            return Row(config.stem, "skipped", note=f"not offline: {first_line(error)}")
        traceback.print_exc()
        return Row(config.stem, "FAILED", note=first_line(error))


def device_name(device: int) -> str:
    if device < 0:
        return "the CPU"
    if device >= torch.cuda.device_count():
        sys.exit(f"torch {torch.__version__} finds no GPU {device}. `--device -1` checks the CPU.")
    return torch.cuda.get_device_name(device)


def main() -> None:
    configs = {path.stem: path for path in sorted(harness.CONFIGS.glob("*.jsonnet"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=int, default=0, help="the GPU's number, or -1 for the CPU")
    parser.add_argument("--only", nargs="+", choices=configs, default=list(configs))
    parser.add_argument("--steps", type=int, default=40, help="of training, for each config")
    parser.add_argument("--seconds", type=float, default=3, help="of timed prediction, for each")
    args = parser.parse_args()
    if args.steps < 2:
        parser.error("--steps must be at least 2, since the first is not timed")
    args.device = max(args.device, -1)
    name = device_name(args.device)

    become_command(quiet=True, ours=True)  # tuned and quiet, as `qa` is
    transformers.logging.set_verbosity_error()
    os.chdir(harness.ROOT)  # configs name their data from there
    with TemporaryDirectory() as out:
        rows = [outcome(configs[config], Path(out), args) for config in args.only]
    print(f"Questions a second on {name}, with torch {torch.__version__}:\n")
    print(harness.table(Row._fields, rows))
    results = {row.result for row in rows}
    sys.exit("FAILED" in results or "passed" not in results)


if __name__ == "__main__":
    main()
