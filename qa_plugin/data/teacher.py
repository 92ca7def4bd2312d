"""
A teacher's soft labels for distillation (Hinton et al. 2015).

They are kept by character, so the student may split its text in any way. Each is computed once,
and kept in a file of JSON Lines to which later runs only add.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Optional

import numpy
from allennlp.common import FromParams
from more_itertools import chunked

from qa_plugin.core.errors import InputError, located, writable
from qa_plugin.core.progress import progress
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.reading.engine import SpanEngine
from qa_plugin.reading.scorer import QuestionLogits
from qa_plugin.runtime.archives import files_of_model
from qa_plugin.runtime.loading import load_model
from qa_plugin.runtime.options import LoadOptions

KEPT_TOKENS = 32  # for the start, and for the end. The others have next to no probability
NULL = -1  # in the place of a passage's index
_AT_ONCE = 256
_HEADER = json.dumps({"header": "soft labels"})

# For the start and then for the end: [passage index, character, logit] of the likeliest tokens.
SoftLabels = list[list[list[Any]]]


@dataclass(frozen=True, slots=True)
class TaughtExample(Example):
    """`soft_labels` are empty where the teacher has nothing to teach."""

    soft_labels: Optional[SoftLabels] = None
    teacher: Optional["Teacher"] = None


class Teacher(FromParams):
    """
    `model` is any extractive archive or Hugging Face model, and `skim` is as for `load`. The share
    `weight` of the student's loss is for imitating it at `temperature`, and the rest for the gold.
    """

    def __init__(
        self,
        model: str,
        cache: str,
        skim: Optional[bool] = None,
        weight: float = 0.8,
        temperature: float = 2.0,
    ) -> None:
        self.weight, self.temperature = weight, temperature
        self._model, self._cache, self._skim = model, Path(cache), skim

    def teach(self, examples: Iterable[Example]) -> Iterator[Example]:
        known, identity, engine = self._cached(), self._identity(), None
        for some in chunked(examples, _AT_ONCE):
            keys = [_key(identity, example) for example in some]
            if new := {key: e for key, e in zip(keys, some, strict=True) if key not in known}:
                engine = engine or self._load()
                tokenized = list(map(engine.tokenize, new.values()))
                labels = map(_soft_labels, tokenized, engine.logits(tokenized))
                known.update(added := dict(zip(new, labels, strict=True)))
                self._store(added)
                progress.info("The teacher has labelled %s questions", f"{len(known):,}")
            for key, example in zip(keys, some, strict=True):
                own = {field.name: getattr(example, field.name) for field in fields(Example)}
                yield TaughtExample(**own, soft_labels=known[key], teacher=self)

    def _load(self) -> SpanEngine:
        engine = load_model(self._model, LoadOptions(skim=self._skim, lone_questions=False)).engine
        with located(self._model):
            if not isinstance(engine, SpanEngine):
                raise InputError("a teacher must be one extractive model")
        return engine

    def _identity(self) -> str:
        """Of its files, if it has any here, so that a retrained teacher labels anew."""
        digest = hashlib.sha256(repr(self._skim).encode())
        files = sorted(filter(Path.is_file, files_of_model(self._model)))
        for content in map(Path.read_bytes, files) if files else [self._model.encode()]:
            digest.update(content)
        return digest.hexdigest()

    def _cached(self) -> dict[str, SoftLabels]:
        known: dict[str, SoftLabels] = {}
        if self._cache.exists():
            with self._cache.open(encoding="utf-8", errors="replace") as file:
                if file.readline().strip() not in (_HEADER, ""):
                    raise InputError(f"{self._cache}: it exists, and is no teacher's cache")
                for line in file:
                    with suppress(ValueError, TypeError):  # a run that was killed left half of it
                        known.update(json.loads(line))
        return known

    def _store(self, labels: dict[str, SoftLabels]) -> None:
        with writable(self._cache):
            self._cache.parent.mkdir(parents=True, exist_ok=True)
            with self._cache.open("a", encoding="utf-8") as file:
                file.write("" if file.tell() else _HEADER)
                file.write("\n" + json.dumps(labels, separators=(",", ":")))


def _key(teacher: str, example: Example) -> str:
    described = teacher, example.question, [p.text for p in example.passages], example.gold_texts()
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:24]


def _soft_labels(example: TokenizedExample, logits: QuestionLogits) -> SoftLabels:
    read = numpy.isfinite(logits.tokens[:, 0])
    if example.gold_spans and not read[example.gold_spans[0][0]]:  # it skimmed past the answer
        return []
    labels = []
    for side, own in enumerate(logits.tokens.T):
        likeliest = (-own).argsort()[: min(KEPT_TOKENS, read.sum())].tolist()
        # A start is known by its token's first character, and an end by its token's last.
        places = [
            (example.passage_at(token), example.characters(token, token + 1)[side] - side)
            for token in likeliest
        ]
        values = own[likeliest].tolist()
        if logits.null is not None:
            places, values = [*places, (NULL, 0)], [*values, logits.null[side].item()]
        labels.append([[*p, round(v, 2)] for p, v in zip(places, values, strict=True)])
    return labels


def teacher_of(examples: Iterable[TokenizedExample]) -> Optional[Teacher]:
    taught = (each.example for each in examples if isinstance(each.example, TaughtExample))
    return next((example.teacher for example in taught), None)


def teacher_logits(example: TokenizedExample, tokens: int) -> numpy.ndarray:
    """On the student's tokens, padded to `tokens`, and then the null: (2, tokens + 1)."""
    logits = numpy.full((2, tokens + 1), -numpy.inf, numpy.float32)
    for own, labels in zip(
        logits, getattr(example.example, "soft_labels", None) or (), strict=False
    ):
        for index, character, logit in labels:
            if index == NULL:
                own[-1] = logit
                continue
            span = example.passages[index].to_tokens(character, character + 1)
            start, end = example.across_passages(index, span)
            if start < end:
                own[start] = numpy.logaddexp(own[start], logit)
    return logits
