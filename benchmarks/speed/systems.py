"""What answers: our models, allennlp-models', the transformers pipeline and a plain transformer."""

import json
import logging
import sys
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from time import perf_counter

import torch
from allennlp.commands import main as allennlp
from allennlp.common import Params
from allennlp.models import Model
from allennlp.predictors import Predictor
from allennlp.training import GradientDescentTrainer
from more_itertools import chunked
from transformers import pipeline

import qa_plugin
from benchmarks import harness
from benchmarks.harness import Json, Run
from benchmarks.speed.cases import Case
from benchmarks.speed.plain_transformer import PlainTransformer
from qa_plugin.commands.main import run as qa
from qa_plugin.commands.process import become_command
from qa_plugin.core.types import Example
from qa_plugin.runtime.library import Library
from qa_plugin.runtime.pipeline import RETRIEVE

Answer = Callable[[list[Json]], object]


@dataclass
class System:
    """`time` gives the seconds that a case takes, without start-up."""

    folder: Path
    size: int  # how many of dev's questions it predicts; other cases take a share of that
    _: KW_ONLY
    trains_on: int = 0  # questions
    cases: tuple[str, ...] = ()  # by how their names begin; all if empty

    def load(self, case: Case) -> Answer:
        raise NotImplementedError

    def time(self, case: Case, questions: list[Json]) -> float:
        answer, batches = self.load(case), list(chunked(questions, case.batch_size))
        if case.interface == "ask":  # a peer has no index, and is handed the same passages
            library = Library(harness.data(harness.SQUAD_DEV))
            batches = [
                [{**r, "passage": p.text} for p in example.passages]
                for r in questions
                for example, _ in [library.search(Example(r["question"], ()), RETRIEVE)]
            ]
        return _seconds(answer, batches)


@dataclass
class Pipeline(System):
    name: str

    def load(self, case: Case) -> Answer:
        ask = pipeline("question-answering", self.name)  # its batches of one are its fastest here
        return lambda batch: [ask(question=r["question"], context=r["passage"]) for r in batch]


@dataclass
class Plain(System):
    like: Path  # the config of ours whose sizes it takes

    def time(self, case: Case, questions: list[Json]) -> float:
        if case.interface != "train":
            return super().time(case, questions)
        config = Params.from_file(self.like).as_dict(quiet=True)
        model = PlainTransformer(config["model"], questions)
        seconds = _seconds(
            lambda batch: model.fit(batch, config["data_loader"]["batch_size"]), [questions]
        )
        torch.save(model, self.folder.with_suffix(".th"))
        return seconds

    def load(self, case: Case) -> Answer:
        return torch.load(self.folder.with_suffix(".th"), weights_only=False).answer


@dataclass
class Stock(System):
    """Runs through AllenNLP's own `main`, on the run that the train case leaves or an archive."""

    source: Path
    settings: Json = field(default_factory=dict)

    @property
    def archive(self) -> Path:
        return self.folder if self.source.suffix == ".jsonnet" else self.source

    def load(self, case: Case) -> Answer:
        return Predictor.from_path(self.archive, import_plugins=False).predict_batch_json

    def time(self, case: Case, questions: list[Json]) -> float:
        if case.interface in ("api", "ask"):
            return super().time(case, questions)
        path = self.folder.with_suffix(".json")
        if case.interface == "predict":
            harness.write_questions(path, questions)
            options = "--batch-size", case.batch_size, "--silent", "--output-file", f"{path}.out"
            return _command("predict", self.archive, path, *options)
        paragraphs = [{"context": record["passage"], "qas": [record]} for record in questions]
        path.write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
        if case.interface == "evaluate":
            return _command("evaluate", self.archive, path)
        settings = {**self.settings, "train_data_path": str(path)}
        reader = "{ dataset_reader+: { type: 'qa_squad' } }" if isinstance(self, Ours) else "{}"
        config = Run(self.folder, self.source, settings, reader).write_config()
        epochs = _watch(GradientDescentTrainer, "_train_epoch")
        _allennlp("train", config, "-s", self.folder, "-f")
        return sum(end - start for start, end in epochs)


@dataclass
class Ours(Stock):
    def time(self, case: Case, questions: list[Json]) -> float:
        if case.interface == "ask":
            ask = qa_plugin.load(self.archive, index=harness.data(harness.SQUAD_DEV))
            return _seconds(ask, [record["question"] for record in questions])
        if case.interface == "predict" and case.batch_size == 1:  # `allennlp predict` would batch
            path = harness.write_questions(self.folder.with_suffix(".json"), questions)
            become_command(quiet=True, ours=True)
            loads = _watch(qa_plugin.Answerer, "__init__")
            qa(
                [
                    "predict",
                    str(self.archive),
                    str(path),
                    "--batch-size=1",
                    "--output-file",
                    f"{path}.out",
                ]
            )
            return perf_counter() - loads[-1][1]
        if case.interface != "api":
            become_command(quiet=False, ours=False)  # as `allennlp` does once it has our plugin
            return super().time(case, questions)
        ask, pairs = (
            qa_plugin.load(self.archive),
            [(r["question"], r["passage"]) for r in questions],
        )
        calls = pairs if case.batch_size == 1 else [list(zip(*pairs, strict=True))]
        return _seconds(lambda arguments: ask(*arguments), calls)


def _seconds(function: Callable[..., object], arguments: list) -> float:
    started = perf_counter()
    for argument in arguments:
        function(argument)
    return perf_counter() - started


def _command(*arguments: object) -> float:
    """The seconds that it takes once its model is loaded."""
    loads = _watch(Model, "load")
    _allennlp(*arguments)
    return perf_counter() - loads[-1][1]


def _allennlp(*arguments: object) -> None:
    logging.basicConfig(level=logging.INFO)
    sys.argv = ["allennlp", *map(str, arguments)]
    allennlp()


def _watch(owner: type, method: str) -> list[tuple[float, float]]:
    """A list that gets the start and end of each call."""
    calls, function = [], getattr(owner, method)

    def watched(*args: object, **kwargs: object) -> object:
        started, result = perf_counter(), function(*args, **kwargs)
        calls.append((started, perf_counter()))
        return result

    setattr(owner, method, watched)
    return calls
