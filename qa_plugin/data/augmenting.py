"""Training questions as they come in use: among other passages, typed in haste, or misplaced."""

import random
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Optional

from qa_plugin.core.types import Example, Passage
from qa_plugin.data.teacher import Teacher

_DROPPED_FROM_KEYWORDS = {
    "a",
    "an",
    "the",
    "of",
    "is",
    "are",
    "was",
    "were",
    "do",
    "does",
    "did",
    "what",
    "which",
}
_FAR_BACK = 200  # passages. So far before it, a file is mostly on another subject


@dataclass(frozen=True)
class Augmentation:
    """The training loader's settings of these names. `retyped` and `unrelated` are shares."""

    teacher: Optional[Teacher] = None
    distractors: float = 0
    retyped: float = 0
    unrelated: float = 0

    def __call__(self, examples: Iterable[Example]) -> Iterable[Example]:
        if self.teacher:  # first, so that it reads the clean question and the right passage
            examples = self.teacher.teach(examples)
        if self.distractors:
            examples = with_distractors(examples, self.distractors)
        if self.unrelated:
            examples = with_unrelated(examples, self.unrelated)
        return some_retyped(examples, self.retyped) if self.retyped else examples


def with_distractors(examples: Iterable[Example], count: float) -> Iterator[Example]:
    """
    Give each question up to `count` more passages that lack its answer; with 0.5, give every other
    one. They are the nearest before it in the file, and so the hardest to tell apart.
    """
    earlier: deque[Passage] = deque(maxlen=int(2 * count) + 1 + (count < 1))
    for number, example in enumerate(examples):
        texts = example.gold_texts()
        others = [
            passage
            for passage in earlier
            if passage not in example.passages and not any(text in passage.text for text in texts)
        ]
        wanted = int((number + 1) * count) - int(number * count)
        yield replace(example, passages=(*example.passages, *others[:wanted]))
        earlier.extendleft([passage for passage in example.passages if passage not in earlier])


def with_unrelated(examples: Iterable[Example], share: float) -> Iterator[Example]:
    """Ask this share of the questions once more, unanswerably, of a passage far from their own."""
    generator = random.Random(0)
    earlier: deque[Passage] = deque(maxlen=_FAR_BACK)
    for example in examples:
        yield example
        if len(earlier) == _FAR_BACK and generator.random() < share:
            lacks_answer = not any(text in earlier[0].text for text in example.gold_texts())
            if lacks_answer:
                yield Example(example.question, (earlier[0],), (), f"{example.id}, unrelated")
        if not earlier or earlier[-1] != example.passages[0]:
            earlier.append(example.passages[0])


def some_retyped(examples: Iterable[Example], share: float) -> Iterator[Example]:
    """Lower case without a question mark; and for one in four of those, only the keywords."""
    generator = random.Random(1)
    for example in examples:
        words = example.question.lower().rstrip("? ").split()
        if (draw := generator.random()) < share / 4:
            words = [word for word in words if word not in _DROPPED_FROM_KEYWORDS]
        retyped = draw < share and words and example.question_tokens is None
        yield replace(example, question=" ".join(words)) if retyped else example
