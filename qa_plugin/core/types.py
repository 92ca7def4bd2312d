"""What readers yield and models return. Offsets count characters, and ends are exclusive."""

from dataclasses import dataclass, field

from qa_plugin.core.errors import InputError

MAX_QUESTION_CHARACTERS = 2_000
MAX_PASSAGE_CHARACTERS = 5_000_000  # all passages of one question together
MAX_PASSAGES = 1_000
MAX_CANDIDATES = 1_000


@dataclass(frozen=True, slots=True)
class Passage:
    """A text to read."""

    text: str
    tokens: tuple[str, ...] | None = None  # ready-made pieces, as the tab format has them
    prior: float = field(default=0.0, compare=False)  # a retriever's belief, added to each logit


@dataclass(frozen=True, slots=True)
class Answer:
    """
    A gold or predicted answer. A gold answer's offsets are only a hint (see `text/placing.py`).
    A predicted answer's are exact; it has none if it is empty or was written and not found.
    """

    text: str
    start: int | None = None
    end: int | None = None
    passage_index: int = 0
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A possible answer: `text` as the passage writes it, and for cloze the name that it hides."""

    text: str
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Example:
    """One whole question. `gold` is None when unlabelled, and empty when unanswerable."""

    question: str
    passages: tuple[Passage, ...]
    gold: tuple[Answer, ...] | None = None
    id: str | int | None = None
    candidates: tuple[Candidate, ...] | None = None
    question_tokens: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        check_sizes(self.question, self.passage_characters())
        check_limit("the list of passages", len(self.passages), MAX_PASSAGES, "items")
        check_limit("the list of candidates", len(self.candidates or ()), MAX_CANDIDATES, "items")
        for answer in self.gold or ():
            if answer.start is not None and not 0 <= answer.passage_index < len(self.passages):
                raise InputError(f"there is no passage {answer.passage_index}")

    def passage_characters(self) -> int:
        return sum(len(passage.text) for passage in self.passages)

    def gold_texts(self) -> list[str]:
        return [answer.text for answer in self.gold or ()]


def check_sizes(question: str, passage_characters: int) -> None:
    check_limit("the question", len(question.strip()), MAX_QUESTION_CHARACTERS)
    check_limit("the passage", passage_characters, MAX_PASSAGE_CHARACTERS)


def check_limit(what: str, size: int, limit: int, unit: str = "characters") -> None:
    if size > limit:
        raise InputError(f"{what} has {size:,} {unit}; the limit is {limit:,}")
