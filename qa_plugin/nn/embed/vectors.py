"""Fixed word vectors, from a GloVe-format file or a spaCy pipeline."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Optional

import numpy
import spacy
import srsly
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.modules import TokenEmbedder
from allennlp.modules.token_embedders.embedding import EmbeddingsTextFile
from spacy.strings import get_string_id
from spacy.symbols import IDS

from qa_plugin.core.errors import InputError, readable
from qa_plugin.nn.embed import four_bit

logger = logging.getLogger(__name__)

Entry = tuple[str, Callable[[], Any]]  # a word, and how to get its vector if it is wanted


@TokenEmbedder.register("qa_vectors")
class FixedVectors(TokenEmbedder):
    """
    The vectors of the training words and of the source's first `common_words`, which are added to
    the vocabulary. All go into the archive, and AllenNLP drops `pretrained_file` on loading it.
    A word without a vector gets zeros.
    """

    vectors: torch.Tensor
    lower_case_only = False

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int,
        pretrained_file: Optional[str] = None,
        common_words: int = 100_000,
        namespace: str = "tokens",
    ) -> None:
        super().__init__()
        self._namespace = namespace
        found: dict[str, Any] = {}
        if pretrained_file:
            seen = vocab.get_token_to_index_vocabulary(namespace)
            with readable(pretrained_file):
                found, common = _read(pretrained_file, embedding_dim, set(seen), common_words)
            logger.info("Kept %d vectors from %s", len(found), pretrained_file)
            if self.lower_case_only:
                common = [word for word in common if word == word.lower()]
            vocab.add_tokens_to_namespace(common, namespace)
        table = numpy.zeros((vocab.get_vocab_size(namespace), embedding_dim), numpy.float16)
        if found:
            for word, index in vocab.get_token_to_index_vocabulary(namespace).items():
                table[index] = found.get(word, found.get(word.lower(), 0))
        self.register_buffer("vectors", torch.from_numpy(table))

    def extend_vocab(self, extended_vocab: Vocabulary, **_: Any) -> None:
        """AllenNLP calls this. A new word keeps what it had: its lower case's vector, or zeros."""
        ids = extended_vocab.get_token_to_index_vocabulary(self._namespace)
        known, unknown = len(self.vectors), ids[extended_vocab._oov_token]
        if len(ids) > known:
            stand_ins = (ids.get(word.lower(), unknown) for word in list(ids)[known:])
            rows = [row if row < known else unknown for row in stand_ins]
            for name, table in list(self.named_buffers()):
                setattr(self, name, torch.cat([table, table[rows]]))

    def get_output_dim(self) -> int:
        return self.vectors.size(1)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.vectors[tokens].float()


@TokenEmbedder.register("qa_compact_vectors")
class CompactVectors(FixedVectors):
    """
    For a small archive: lower-case words only, at four bits a number. The model trains on the
    rounded vectors, so nothing is lost afterwards. Columns are standardised to share the levels.
    """

    steps: torch.Tensor
    lower_case_only = True

    def __init__(self, embedding_dim: int, common_words: int = 160_000, **kwargs: Any) -> None:
        if embedding_dim % 2:
            raise ConfigurationError("qa_compact_vectors needs an even embedding_dim")
        super().__init__(embedding_dim=embedding_dim, common_words=common_words, **kwargs)
        known = self.vectors.any(1)
        table = self.vectors[known].float()
        if len(table) > 1:
            deviation, mean = torch.std_mean(table, 0)
            table = (table - mean) / (2 * deviation).clamp(min=1e-6)
        self.vectors = torch.zeros(len(known), embedding_dim // 2, dtype=torch.uint8)
        self.register_buffer("steps", torch.zeros(len(known), 1, dtype=torch.float16))
        self.vectors[known], self.steps[known] = four_bit.pack(table)

    def get_output_dim(self) -> int:
        return 2 * self.vectors.size(1)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return four_bit.unpack(self.vectors[tokens], self.steps[tokens])


def _read(
    source: str, width: int, seen: set[str], common_words: int
) -> tuple[dict[str, Any], list[str]]:
    """The vectors that are wanted, and the common words among them."""
    wanted = seen | {word.lower() for word in seen}
    is_pipeline = Path(source).is_dir() or (source.isidentifier() and spacy.util.is_package(source))
    found, common = {}, []
    for rank, (word, read) in enumerate((_spacy if is_pipeline else _glove)(source, width)):
        # White space is never a token, and would not survive the vocabulary's file.
        if (rank < common_words or word in wanted) and word.split() == [word]:
            found[word] = numpy.array(read(), numpy.float16)
            if rank < common_words:
                common.append(word)
    if not found:
        raise InputError(f"{source}: there are no word vectors in it")
    return found, common


def _spacy(source: str, width: int) -> Iterator[Entry]:
    """From the pipeline's files: `spacy.load` would hold the whole table and build every layer."""
    root = Path(source) if Path(source).is_dir() else spacy.util.get_package_path(source)
    folder = next(root.rglob("key2row"), root / "key2row").parent
    try:
        table = numpy.load(folder / "vectors", mmap_mode="r")
        rows = srsly.read_msgpack(folder / "key2row")
        # A few common words have a fixed symbol for their key, and are not among the strings.
        words = {get_string_id(w): w for w in [*IDS, *srsly.read_json(folder / "strings.json")]}
    except (OSError, ValueError):
        raise InputError(f"{source}: not a spaCy pipeline with word vectors") from None
    _check_width(source, table.shape[1], width)
    for key, row in rows.items():  # the keys are in order of frequency; the rows are not
        yield words.get(key, ""), partial(table.__getitem__, row)


def _glove(source: str, width: int) -> Iterator[Entry]:
    try:
        file = EmbeddingsTextFile(source, encoding="utf-8-sig")
    except StopIteration:  # it looks for a first line
        return
    with file as lines:
        for number, line in enumerate(lines, 1):
            word, _, numbers = line.partition(" ")
            # GloVe 840B has a few "words" with spaces in them.
            if number > 1 and numbers.rstrip().count(" ") >= width:
                continue
            yield word, partial(_numbers, f"{source}, line {number}", numbers, width)


def _numbers(location: str, text: str, width: int) -> Any:
    try:
        vector = numpy.array(text.split(), numpy.float32)
    except ValueError:
        raise InputError(f"{location}: expected a word and then numbers") from None
    _check_width(location, len(vector), width)
    return vector


def _check_width(location: str, found: int, width: int) -> None:
    if found != width:
        raise InputError(
            f"{location}: the vectors have {found} numbers, but embedding_dim is {width}"
        )
