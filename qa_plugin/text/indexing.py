"""
From words to the ids that a network embeds. Each function takes the distinct words of some rows,
so none may use context. `data/indexers.py` registers them with AllenNLP.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy

from qa_plugin.core.alignment import CONTINUED
from qa_plugin.core.entities import ENTITY, entity_number

WORD_START, WORD_END = 259, 260  # as AllenNLP numbers them among a word's bytes
MAX_BYTES = 16  # of a word, unless a config says otherwise
STEM_LENGTH = 5


def spelling(word: str) -> str:
    """All entities of a cloze question are spelled alike."""
    return word if entity_number(word) is None else ENTITY


def word_ids(
    words: Sequence[str], vocabulary: Mapping[str, int], unknown: int, *, lowercase: bool
) -> list[int]:
    """Each word's id, or that of its lower case if only that is known."""
    if lowercase:
        return [vocabulary.get(word.lower(), unknown) for word in words]
    return [vocabulary.get(word) or vocabulary.get(word.lower(), unknown) for word in words]


def byte_ids(words: Sequence[str], max_bytes: int) -> numpy.ndarray:
    """(words, max_bytes + 2): each word's first UTF-8 bytes between two marks, then zeros."""
    encoded = numpy.array([word.encode() for word in words], dtype=f"S{max_bytes}")
    codes = encoded.view(numpy.uint8).reshape(len(words), max_bytes)
    ids = numpy.zeros((len(words), max_bytes + 2), numpy.int64)
    ids[:, 0] = WORD_START
    ids[:, 1:-1] = codes
    ids[:, 1:-1] += codes > 0
    ids[numpy.arange(len(words)), (codes > 0).sum(1) + 1] = WORD_END
    return ids


def entity_id(word: str) -> int:
    """A cloze entity's number within its question, from 1; 0 for any other word."""
    number = entity_number(word)
    return 0 if number is None else number + 1


def subword_ids(words: Sequence[str]) -> list[int]:
    return [int(word or 0) for word in words]


def word_forms(words: Sequence[str]) -> numpy.ndarray:
    """(words, 3): numbers that are equal where the word, its lower case or its stem are."""
    columns: list[Sequence[int]] = [range(len(words))]
    for forms in zip(*map(_lower_case_and_stem, words), strict=True):
        first_with_form: dict[str, int] = {}
        columns.append(list(map(first_with_form.setdefault, forms, range(len(words)))))
    return numpy.array(columns, numpy.int64).T.copy()


@lru_cache(maxsize=100_000)
def _lower_case_and_stem(word: str) -> tuple[str, str]:
    lower = word.lower()
    return lower, lower.removesuffix(CONTINUED)[:STEM_LENGTH] if word[:1].isalpha() else lower
