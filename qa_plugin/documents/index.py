"""A BM25 index of passages, which gives a question the few that are worth reading."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import regex
import Stemmer

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.files import StrPath
from qa_plugin.core.outputs import staged
from qa_plugin.core.types import Passage
from qa_plugin.documents.passages import passages_in
from qa_plugin.text.normalisation import normalised
from qa_plugin.text.words import UNSPACED

FORMAT = 2
MANIFEST = "qa_index.json"
# A passage's BM25 score counts as much as the reader's start and end logits together.
PRIOR_WEIGHT = 0.5

_TERM = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")


class Index:
    """Without `bm25`, which a stored index brings, the passages are indexed now."""

    def __init__(self, passages: Sequence[Passage], bm25: Any = None) -> None:
        import bm25s  # it sets its own log level, so only those who search should meet it

        self.passages = passages
        self._bm25 = bm25 or bm25s.BM25(k1=0.9, b=0.4)
        if bm25 is None:
            terms = _terms(passage.text for passage in passages)
            self._bm25.index([own or ["_"] for own in terms], show_progress=False)

    @classmethod
    def open(cls, source: StrPath) -> "Index":
        """A stored index; or a file or folder of documents, indexed now."""
        if not is_stored_index(source):
            return cls(passages_in(str(source)))
        try:
            return cls._read(Path(source))
        except Exception as error:  # damage shows as any error of JSON, NumPy or bm25s
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{source}: the index is damaged or is being written ({first_line(error)})"
            ) from None

    @classmethod
    def _read(cls, folder: Path) -> "Index":
        import bm25s

        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] > FORMAT:
            raise InputError(f"{folder}: a later version of qa_plugin wrote this index")
        passages = [Passage(text, source) for text, source in manifest["passages"]]
        if manifest["format"] == 1:  # its arrays have no checksum, and follow from its passages
            return cls(passages)
        index = cls(passages, bm25s.BM25.load(folder))
        # Of what was loaded, and not of the files, which may have been replaced meanwhile.
        if index._checksum() != manifest["checksum"]:
            raise ValueError("its checksum is wrong")
        return index

    def save(self, folder: StrPath) -> None:
        with staged(folder) as partial:
            self._bm25.save(str(partial))
            manifest = {
                "format": FORMAT,
                "checksum": self._checksum(),
                "passages": [[passage.text, passage.id] for passage in self.passages],
            }
            (partial / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")

    def search(self, question: str, count: int) -> tuple[Passage, ...]:
        """The best passages that share a word with the question, best first."""
        known = [term for term in _terms([question])[0] if term in self._bm25.vocab_dict]
        if not known:
            raise InputError("no passage of the index shares a word with the question")
        scores = self._bm25.get_scores(known)
        best = [row for row in (-scores).argsort(kind="stable")[:count] if scores[row] > 0]
        # Relative to the best, so that a passage's null logit keeps its meaning.
        priors = (PRIOR_WEIGHT * (scores[best] - scores.max())).tolist()
        return tuple(replace(self.passages[r], prior=p) for r, p in zip(best, priors, strict=True))

    def _checksum(self) -> int:
        """Of all that a search depends on."""
        bm25, scores = self._bm25, self._bm25.scores
        arrays = [scores[name] for name in ("data", "indices", "indptr")]
        settings = [bm25.method, str(bm25.dtype), str(bm25.int_dtype), scores["num_docs"]]
        texts = [[passage.text, passage.id] for passage in self.passages]
        described = [settings, [each.dtype.str for each in arrays], bm25.vocab_dict, texts]
        checksum = zlib.crc32(json.dumps(described).encode())
        for array in arrays:
            checksum = zlib.crc32(array.tobytes(), checksum)
        return checksum


def is_stored_index(path: StrPath) -> bool:
    """Even one that has lost a file, which must not pass for a folder of documents."""
    return any(Path(path, name).exists() for name in (MANIFEST, "params.index.json"))


def _terms(texts: Iterable[str]) -> list[list[str]]:
    stemmer = Stemmer.Stemmer("english")  # one for each call, since threads cannot share it
    return [stemmer.stemWords(_TERM.findall(normalised(text).text.lower())) for text in texts]
