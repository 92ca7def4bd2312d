"""How a model is to be loaded, and what loading gives."""

import json
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Optional

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.installs import training_half
from qa_plugin.formats.entries import Format
from qa_plugin.reading.engine import Engine
from qa_plugin.runtime.archives import Config

PRECISIONS = "auto", "bf16", "fp32"


@dataclass(frozen=True)
class LoadOptions:
    """
    The first five are arguments of `load`. Commands also name `packages` to import before torch
    loads a model, and say whether to prepare for `lone_questions`, which takes a second.
    Without `any_task`, a model is refused unless it finds its answer in a passage.
    """

    overrides: Config = field(default_factory=dict)
    cuda_device: int = -1
    no_answer: Optional[bool] = None
    precision: Optional[str] = None
    skim: Optional[bool] = None
    packages: Optional[Sequence[str]] = None
    lone_questions: bool = True
    any_task: bool = False

    def __post_init__(self) -> None:
        check_precision(self.precision or "auto")


class LoadedModel(NamedTuple):
    """`data_format` is that of the archive's reader. Only what torch loaded has a `predictor`."""

    engine: Engine
    data_format: Format
    predictor: Any = None
    max_instances: Optional[int] = None  # how many questions of a file that reader takes


def check_precision(precision: str) -> str:
    if precision not in PRECISIONS:
        raise InputError(f"precision must be one of {PRECISIONS}, not {precision!r}")
    return precision


def parse_overrides(overrides: str | Config) -> Config:
    """They are the user's own, so they may be jsonnet, as for AllenNLP's `-o`."""
    if not isinstance(overrides, str):
        return dict(overrides)
    try:
        parsed = json.loads(overrides or "{}")
    except ValueError:
        params = training_half("allennlp.common.params", "overrides that are not plain JSON")
        try:
            parsed = params.parse_overrides(overrides)
        except RuntimeError as error:
            raise InputError(f"the overrides cannot be read: {first_line(error)}") from None
    if not isinstance(parsed, dict):
        raise InputError('overrides are an object, such as {"model.max_answer_tokens": 10}')
    return parsed


def overridden(config: Config, overrides: Config) -> Config:
    """A copy in which each dotted key has its new value."""
    config = deepcopy(config)
    for key, value in overrides.items():
        *path, last = key.split(".")
        node: Any = config
        try:
            for part in path:
                node = node[int(part) if isinstance(node, list) else part]
            node[int(last) if isinstance(node, list) else last] = deepcopy(value)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"the override {key!r} names nothing in the config") from None
    return config
