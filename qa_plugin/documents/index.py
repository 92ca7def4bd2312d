"""The passages of some documents, and the search for those that share a question's words."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy
from more_itertools import chunked

from qa_plugin.core.files import StrPath, is_url
from qa_plugin.core.version import VERSION
from qa_plugin.documents import storing
from qa_plugin.documents.labels import in_context
from qa_plugin.documents.packing import PackedPassages, pack
from qa_plugin.documents.postings import Postings
from qa_plugin.documents.questions import keywords
from qa_plugin.documents.sources import IndexedFile, absolute
from qa_plugin.documents.types import DocumentPassage
from qa_plugin.text.terms import search_terms_of

_EARLIER_SOURCE = re.compile(r"(.*?)(?:, line (\d+))?(?:: (.*))?", re.DOTALL)
_INTEGERS = "<i8"


@dataclass(frozen=True, eq=False)
class Index:
    """
    It never changes, so threads and forks can share it. `paths` are what was indexed, by this
    `version` of the package. Each of their `files` has a run of the `passages`, in order.
    """

    passages: PackedPassages
    postings: Postings
    files: Sequence[IndexedFile] = ()
    paths: Sequence[str] = ()
    version: str = VERSION

    @classmethod
    def of(cls, passages: Iterable[DocumentPassage]) -> "Index":
        packed: list[bytes] = []

        def terms() -> Iterator[list[str]]:
            for some in chunked(passages, 1000):  # the stemmer remembers words within one call
                packed.extend(map(pack, some))
                yield from search_terms_of(map(in_context, some))

        postings = Postings.of(terms())
        return cls(PackedPassages.of(packed), postings)

    @classmethod
    def read(cls, folder: StrPath) -> "Index":
        """A stored index of any released format."""
        with storing.undamaged(folder):
            manifest = storing.read_manifest(folder)
            if manifest["format"] < storing.FORMAT:
                return cls.of(_earlier(*each) for each in storing.earlier_texts(folder, manifest))
            parts = storing.read_parts(folder)
            about = json.loads(parts["about"])
            bounds, entries, lengths = (
                numpy.frombuffer(parts[name], _INTEGERS)
                for name in ("bounds", "entries", "lengths")
            )
            # The documents may have moved with the index, or have stayed behind.
            beside = absolute([os.path.join(folder, path) for path in about["paths from here"]])
            names = [list(map(os.path.basename, each)) for each in (beside, about["paths"])]
            moved = names[0] == names[1] and all(map(os.path.exists, beside))
            paths = beside if moved else about["paths"]
            return cls(
                PackedPassages(parts["passages"], bounds),
                Postings(entries, lengths),
                [IndexedFile(*file) for file in about["files"]],
                paths,
                about["version"],
            )

    def save(self, folder: StrPath) -> None:
        about = {
            "version": self.version,
            "paths": self.paths,
            "paths from here": [p if is_url(p) else os.path.relpath(p, folder) for p in self.paths],
            "files": self.files,
        }
        arrays = {"bounds": self.passages.bounds, **vars(self.postings)}
        parts = {name: numpy.asarray(array, _INTEGERS) for name, array in arrays.items()}
        texts = {"about": json.dumps(about).encode(), "passages": self.passages.content}
        storing.write_parts(folder, {**texts, **parts})

    def search(self, question: str, count: int) -> list[tuple[int, float]]:
        """The rows and BM25 scores of the best passages that share a keyword with the question."""
        return self.postings.best(keywords(question), count)


def _earlier(text: str, source: str) -> DocumentPassage:
    """Formats 1 and 2 kept a text file's lines as they were, and said where the first one stood."""
    file, line, record = _EARLIER_SOURCE.fullmatch(source).groups()  # type: ignore[union-attr]
    breaks = [] if ".json" in file else [found.end() for found in re.finditer("\n", text)]
    lines = [(start, int(line) + step) for step, start in enumerate([0, *breaks])] if line else []
    return DocumentPassage(text, file, lines=tuple(lines), record=record)
