"""The pipeline for questions whose answer is no span, and the choice between the two."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Optional

from qa_plugin.core.errors import InputError
from qa_plugin.formats.requests import Request
from qa_plugin.reading.engine import Engine, TaskEngine
from qa_plugin.reading.results import Json
from qa_plugin.runtime.library import Library
from qa_plugin.runtime.pipeline import Pipeline


class PreparedQuestion(NamedTuple):
    """A request that is known to be answerable."""

    request: Request
    tokenized: Any

    @property
    def size(self) -> int:
        return self.tokenized.size


@dataclass
class TaskPipeline(Pipeline):
    """It batches as any pipeline does, and its engine writes the results."""

    engine: TaskEngine

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.index:
            raise InputError("an index is for models that find their answer in a passage")

    def prepare(self, request: Request) -> Any:
        return PreparedQuestion(request, self.engine.tokenize(request.example))

    def _answer_batch(self, batch: list[Any]) -> list[Json]:
        results = self.engine.results([prepared.tokenized for prepared in batch])
        for result, (request, _) in zip(results, batch, strict=True):
            del result["answers"][request.top_k or self.top_k :]
            if not request.explain:
                result.pop("explanation", None)
        if self.progress:
            self.progress(len(batch))
        return results


def pipeline_of(engine: Engine, index: Optional[Library], *settings: Any) -> Pipeline:
    if isinstance(engine, TaskEngine):
        return TaskPipeline(engine, index, *settings)
    return Pipeline(engine, index, *settings)
