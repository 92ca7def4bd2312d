"""The reader and the field of a task whose answer is no span."""

from collections.abc import Iterator
from typing import Any, Optional

from allennlp.data import Instance

from qa_plugin.core.files import StrPath
from qa_plugin.core.tokenized import TokenizedQuestion
from qa_plugin.data.field import FIELD_NAME, QuestionField
from qa_plugin.data.readers import FormatReader
from qa_plugin.formats.entries import Entry
from qa_plugin.formats.tasks import Task


class TaskField(QuestionField):
    """Beside the question's words, it counts its labels."""

    __slots__ = ()
    tokenized: Any

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        super().count_vocab_items(counter)
        for namespace, labels in self.tokenized.labels().items():
            for label in labels:
                counter[namespace][label] += 1


class TaskReader(FormatReader):
    """A subclass names its `task`. It overrides `tokenize` if its model needs more than words."""

    task: Task

    def entries(self, path: StrPath, *, gold: bool = True) -> Iterator[Entry[Any]]:
        return self.task.entries(path, gold=gold)

    def tokenize(self, example: Any) -> Any:
        return TokenizedQuestion(example, self.tokenizer.align(example.question).words)

    def text_to_instance(  # type: ignore[override]
        self, example: Any, position: int = 0, previous: Optional[Any] = None
    ) -> Instance:
        return Instance({FIELD_NAME: TaskField(self.tokenize(example), (), position)})
