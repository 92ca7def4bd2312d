"""Which passages have which terms, and BM25 (Robertson and Zaragoza 2009) over that."""

import math
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy

from qa_plugin.core.types import check_limit

K1, B = 0.9, 0.4  # how soon repeats stop counting, and how much a passage's length does

# A posting is one number: 32 bits of a term's hash, 24 of a passage's row, and 8 of the term's
# count there. So one sorted array is the whole inverted index, with no vocabulary to load.
_TERM_SHIFT, _ROW_SHIFT = 32, 8
MAX_ROWS, _MAX_COUNT = (1 << 24) - 1, (1 << 8) - 1


@dataclass(frozen=True)
class Postings:
    """`entries` are the sorted postings, and `lengths` each passage's number of terms."""

    entries: numpy.ndarray
    lengths: numpy.ndarray

    @classmethod
    def of(cls, passages: Iterable[list[str]]) -> "Postings":
        """From each passage's terms."""
        entries, lengths = array("q"), array("q")
        for row, terms in enumerate(passages):
            place = row << _ROW_SHIFT
            counts = Counter(terms).items()
            entries.extend([_first(term) | place | min(n, _MAX_COUNT) for term, n in counts])
            lengths.append(len(terms))
        postings = cls(numpy.asarray(entries), numpy.asarray(lengths))
        postings.entries.sort()
        return postings

    @classmethod
    def merged(cls, parts: list[tuple["Postings", numpy.ndarray]]) -> "Postings":
        """Each part comes with the new row of each of its passages, or -1 to leave that one out."""
        count = sum(int((rows >= 0).sum()) for _, rows in parts)
        check_limit("the index", count, MAX_ROWS, "passages")
        lengths, pieces = numpy.zeros(count, numpy.int64), [numpy.zeros(0, numpy.int64)]
        for part, rows in parts:
            kept, steps = rows >= 0, (rows - numpy.arange(len(rows))) << _ROW_SHIFT
            lengths[rows[kept]] = part.lengths[kept]
            # In pieces that fit the processor's cache, which is also what keeps memory low.
            for piece in numpy.array_split(part.entries, 1 + len(part.entries) // 50_000):
                old = _rows(piece)
                pieces.append((piece + steps[old])[kept[old]])
        entries = numpy.concatenate(pieces)
        del pieces
        entries.sort(kind="stable")  # which only has to merge runs that are sorted already
        return cls(entries, lengths)

    def __contains__(self, term: str) -> bool:
        return len(self._entries_of(term)) > 0

    def rarity(self, term: str) -> float:
        """Its inverse document frequency."""
        found = len(self._entries_of(term))
        return math.log(1 + (len(self.lengths) - found + 0.5) / (found + 0.5))

    def best(self, terms: Iterable[str], count: int) -> list[tuple[int, float]]:
        """The rows and scores of the best passages that have any of the terms, best first."""
        scores, mean_length = numpy.zeros(len(self.lengths)), self.lengths.mean()
        for term in terms:
            entries = self._entries_of(term)
            rows, counts = _rows(entries), entries & _MAX_COUNT
            damping = K1 * (1 - B + B * self.lengths[rows] / mean_length)
            scores[rows] += self.rarity(term) * counts / (counts + damping)
        (rows,) = scores.nonzero()
        if len(rows) > count:
            rows = rows[scores[rows] >= numpy.partition(scores[rows], -count)[-count]]
        rows = rows[(-scores[rows]).argsort(kind="stable")[:count]]
        return list(zip(rows.tolist(), scores[rows].tolist(), strict=True))

    def _entries_of(self, term: str) -> numpy.ndarray:
        first = _first(term)
        start, end = self.entries.searchsorted([first, first + (1 << _TERM_SHIFT) - 1])
        return self.entries[start:end]


def _first(term: str) -> int:
    """The least posting that a term can have, as a signed number."""
    return (zlib.crc32(term.encode()) - (1 << 31)) << _TERM_SHIFT


def _rows(entries: numpy.ndarray) -> numpy.ndarray:
    return (entries >> _ROW_SHIFT) & MAX_ROWS
