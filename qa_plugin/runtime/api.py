"""The Python API: load a model, then ask."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Optional, cast, overload

from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath
from qa_plugin.documents.building import Progress
from qa_plugin.documents.sources import Source
from qa_plugin.formats.records import PASSAGE_KEYS, expect, is_list
from qa_plugin.formats.requests import EXAMPLE_KEYS, OPTION_KEYS, request_entry
from qa_plugin.reading.results import Json, Result
from qa_plugin.runtime.library import Library
from qa_plugin.runtime.loading import load_model
from qa_plugin.runtime.options import LoadOptions, parse_overrides
from qa_plugin.runtime.pipeline import RETRIEVE, TOP_K, pools
from qa_plugin.runtime.tasks import pipeline_of

Texts = Sequence[str]
Record = Mapping[str, Any]


class Answerer:
    """
    Call it as the Hugging Face pipeline was called. Bad input raises `InputError`.
    Threads can share it, and it can be pickled and forked.
    """

    def __init__(
        self,
        model: str,
        options: LoadOptions,
        index: Optional[Source],
        retrieve: int,
        progress: Optional[Progress] = None,
    ) -> None:
        self._model, self._options = model, options
        self._loaded = load_model(model, options)
        self.data_format = self._loaded.data_format
        self.max_instances = self._loaded.max_instances
        library = None
        if index is not None:
            library = Library(index, may_abstain=options.no_answer is not False, progress=progress)
        self.pipeline = pipeline_of(self._loaded.engine, library, retrieve)

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self,
        question: str | Record,
        context: str | Texts | None = None,
        top_k: int = TOP_K,
        **keys: Any,
    ) -> Result: ...

    @overload
    def __call__(
        self,
        question: Texts | Sequence[Record],
        context: str | Sequence[str | Texts] | None = None,
        top_k: int = TOP_K,
        **keys: Any,
    ) -> list[Result]: ...

    def __call__(self, question: Any, context: Any = None, top_k: int = TOP_K, **keys: Any) -> Any:
        """
        One question takes a passage or a list of passages. A list of questions takes one passage
        for all, or a context for each. Without a context, passages come from the index.
        A question may also be an object with the keys of a line of `predict`'s input;
        `keys`, such as `choices` or `image`, are added to every question.
        """
        task = self.pipeline.engine.task
        if unknown := keys.keys() - {*(task.keys if task else EXAMPLE_KEYS), *OPTION_KEYS}:
            raise TypeError(f"this model takes no argument {min(unknown)!r}")
        keys["top_k"] = top_k
        if not is_list(question):
            return self._answer([_record(question, context, keys)], [""])[0]
        questions = list(question)
        contexts = list(context) if is_list(context) else [context] * len(questions)
        if len(contexts) != len(questions):
            raise InputError(f"there are {len(questions)} questions but {len(contexts)} contexts")
        records = [_record(*pair, keys) for pair in zip(questions, contexts, strict=True)]
        return self._answer(records, [f"question {number}" for number in range(len(records))])

    def _answer(self, records: list[Json], locations: list[str]) -> list[Result]:
        entry_of = partial(request_entry, task=self.pipeline.engine.task, folder=Path())
        entries = map(entry_of, records, locations)
        prepared = (entry.then(self.pipeline.prepare).read() for entry in entries)
        return [cast(Result, r) for pool in pools(prepared) for r in self.pipeline.answer(pool)]

    @cached_property
    def predictor(self) -> Any:
        """The model as an AllenNLP predictor, which needs the full package."""
        predictor = self._loaded.predictor
        if predictor is None:
            options = replace(self._options, lone_questions=False)
            predictor = load_model(self._model, options, on_torch=True).predictor
        predictor.pipeline = replace(self.pipeline, engine=predictor.pipeline.engine)
        return predictor


def load(
    model: StrPath = DEFAULT_ARCHIVE,
    *,
    index: Optional[Source] = None,
    retrieve: int = RETRIEVE,
    precision: Optional[str] = None,
    cuda_device: int = -1,
    no_answer: Optional[bool] = None,
    skim: Optional[bool] = None,
    overrides: str | dict[str, Any] = "",
) -> Answerer:
    """
    `model` is an archive, by default our own reader, or the name or folder of a Hugging Face QA
    model. `index` is a stored index, or what to index: a file or folder, a list of those or of
    texts, or texts under their names. With an index, or a model that learned to abstain, the answer
    may be empty, unless `no_answer` is False. With `skim`, only the promising sentences of any
    passage are read, and with False all; by default long passages are skimmed. `overrides` are
    AllenNLP's.
    """
    changes = parse_overrides(overrides)
    options = LoadOptions(changes, cuda_device, no_answer, precision, skim, any_task=True)
    return Answerer(str(model), options, index, retrieve)


def _record(question: Any, context: Any, keys: Json) -> Json:
    record = expect(question, dict, "") if isinstance(question, Mapping) else {"question": question}
    given = {} if context is None else {"passages" if is_list(context) else "passage": context}
    if given and not record.keys().isdisjoint(PASSAGE_KEYS):
        raise InputError("the question has a passage of its own, and is given a context too")
    return {**keys, **given, **record}
