"""Exact match and F1 as SQuAD defines them (Rajpurkar et al. 2016; 2018 for no-answer)."""

import re
import string
from collections import Counter
from collections.abc import Iterable

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def normalise(answer: str) -> list[str]:
    """Its words in lower case, without punctuation and articles."""
    return _ARTICLE.sub(" ", answer.lower().translate(_WITHOUT_PUNCTUATION)).split()


def exact_match_and_f1(prediction: str, gold: Iterable[str]) -> tuple[float, float]:
    """Each against its best gold answer. No gold means that the right answer is none."""
    predicted = normalise(prediction)
    references = [normalise(text) for text in set(gold)]
    if not prediction:  # to abstain is not to match a gold answer such as "."
        references = [words for words in references if words]
    if not references:
        return (0.0, 0.0) if predicted else (1.0, 1.0)
    return float(predicted in references), max(_f1(predicted, words) for words in references)


def _f1(predicted: list[str], reference: list[str]) -> float:
    shared = sum((Counter(predicted) & Counter(reference)).values())
    return 2 * shared / (len(predicted) + len(reference)) if shared else 0.0


def plain(answer: str) -> str:
    """Two answers are the same if they differ only in case and spacing."""
    return " ".join(answer.casefold().split())
