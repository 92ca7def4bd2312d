from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from qa_plugin.core.types import Example, Passage


def with_distractors(examples: Iterable[Example], count: int) -> Iterator[Example]:
    """
    Give each question up to `count` more passages that lack its answer. They are the nearest
    before it in the file, which are mostly on the same subject and so the hardest to tell apart.
    """
    if not count:
        yield from examples
        return
    earlier: deque[Passage] = deque(maxlen=2 * count + 1)
    for example in examples:
        texts = example.gold_texts()
        others = [
            passage
            for passage in earlier
            if passage not in example.passages and not any(text in passage.text for text in texts)
        ]
        yield replace(example, passages=(*example.passages, *others[:count]))
        earlier.extendleft([passage for passage in example.passages if passage not in earlier])
