"""The reader of questions about an image."""

from collections.abc import Sequence
from dataclasses import dataclass

from allennlp.data import DatasetReader

from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedQuestion
from qa_plugin.data.tasks import TaskReader
from qa_plugin.formats.tasks import Task
from qa_plugin.formats.visual import VISUAL_KEYS, VisualExample, visual_example, visual_gold
from qa_plugin.reading.choosing import Choice
from qa_plugin.runtime.pipeline import POOL_SIZE

ANSWERS = "answer_labels"  # the vocabulary's namespace
IMAGES_IN_A_POOL = 1000  # at most, so that a model can keep the encodings of all

_BYTES_FOR_A_TOKEN = 100
_RED_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)

VISUAL = Task(
    page="visual.html",
    keys=VISUAL_KEYS,
    sample={"question": "What colour is it?", "image": f"data:image/png;base64,{_RED_PIXEL}"},
    answer=Choice,
    parse=visual_example,
    gold=visual_gold,
)


@dataclass
class TokenizedVisual(TokenizedQuestion):
    """The training answers become the closed set that the model picks from."""

    example: VisualExample

    @property
    def size(self) -> int:
        held = self.example.picture.bytes_held // _BYTES_FOR_A_TOKEN
        return len(self) + POOL_SIZE // IMAGES_IN_A_POOL + held

    def labels(self) -> dict[str, Sequence[str]]:
        return {ANSWERS: [" ".join(answer.split()) for answer in self.example.gold or ()]}


@DatasetReader.register("qa_visual")
class VisualReader(TaskReader):
    """JSON Lines or a spreadsheet of `question`, `image` (a path from that file) and `answers`."""

    task = VISUAL

    def tokenize(self, example: VisualExample) -> TokenizedVisual:  # type: ignore[override]
        words = self.tokenizer.align(example.question).words
        if not words:
            raise InputError("the question is empty")
        return TokenizedVisual(example, words)
