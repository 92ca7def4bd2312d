"""The reader of yes/no and multiple-choice questions."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader

from qa_plugin.data.tasks import TaskReader
from qa_plugin.formats.choices import CHOICE_KEYS, ChoiceExample, choice_example, choice_gold
from qa_plugin.formats.tasks import Task
from qa_plugin.reading.choosing import Choice
from qa_plugin.reading.claims import TokenizedChoices, tokenize_choices

CHOICES = Task(
    page="choices.html",
    keys=CHOICE_KEYS,
    sample={
        "question": "Who rang?",
        "passage": "Ida slept while Bo rang twice.",
        "choices": ["Ida", "Bo"],
    },
    answer=Choice,
    parse=choice_example,
    gold=choice_gold,
)


@DatasetReader.register("qa_choices")
class ChoiceReader(TaskReader):
    """Of a longer passage, each choice is given the `passage_tokens` that match it best."""

    task = CHOICES

    def __init__(self, passage_tokens: int = 80, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if passage_tokens < 1:
            raise ConfigurationError("passage_tokens must be at least 1")
        self._passage_tokens = passage_tokens

    def tokenize(self, example: ChoiceExample) -> TokenizedChoices:  # type: ignore[override]
        return tokenize_choices(example, self.tokenizer, self._passage_tokens)
