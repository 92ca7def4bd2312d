"""Passages in little memory: as objects, half a million would take gigabytes."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy

from qa_plugin.documents.types import Block, DocumentPassage


def pack(passage: DocumentPassage) -> bytes:
    return zlib.compress(json.dumps(vars(passage), separators=(",", ":")).encode(), 1)


class PackedPassages:
    """Row `i` is `content[bounds[i] : bounds[i + 1]]`, and is unpacked when it is wanted."""

    def __init__(self, content: bytes, bounds: numpy.ndarray) -> None:
        self.content, self.bounds = content, bounds

    @classmethod
    def of(cls, packed: Sequence[bytes]) -> "PackedPassages":
        return cls(b"".join(packed), numpy.cumsum([0, *map(len, packed)], dtype=numpy.int64))

    @classmethod
    def joined(cls, runs: Sequence[tuple["PackedPassages", range]]) -> "PackedPassages":
        """These rows of each, one after the other."""
        bounds = [each.bounds[rows.start : rows.stop + 1] for each, rows in runs]
        pairs = zip(runs, bounds, strict=True)
        content = b"".join(memoryview(each.content)[own[0] : own[-1]] for (each, _), own in pairs)
        return cls(content, numpy.concatenate([[0], *map(numpy.diff, bounds)]).cumsum())

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, row: int) -> DocumentPassage:
        packed = self.content[self.bounds[row] : self.bounds[row + 1]]
        fields: dict[str, Any] = json.loads(zlib.decompress(packed))
        fields["headings"] = tuple(fields["headings"])
        fields["blocks"] = tuple(Block(*block) for block in fields["blocks"])
        for pairs in "lines", "heading_places":
            fields[pairs] = tuple(map(tuple, fields.get(pairs, ())))
        return DocumentPassage(**fields)
