from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive
from allennlp.nn.util import move_to_device

from qa_plugin.core.merging import merge_by_text
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.data.field import QuestionBatch, make_batch
from qa_plugin.models.base import QaModel

MEMBERS_FOLDER = "members"


@Model.register("qa_ensemble")
class Ensemble(QaModel):
    """
    Each member votes for its best answer's text with that answer's score, and the highest sum wins
    (Seo et al. 2017). Members read with their own tokenizers and vocabularies. Each is an unpacked
    archive inside the ensemble's, which the `ensemble` command writes.
    """

    authorized_missing_keys = ["members"]  # noqa: RUF012  # they load their own weights

    def __init__(self, vocab: Vocabulary, size: int, serialization_dir: str, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        folders = (Path(serialization_dir, MEMBERS_FOLDER, str(number)) for number in range(size))
        overrides = {"model.precision": self.precision}
        archives = [load_archive(str(folder), overrides=overrides) for folder in folders]
        self.members: Any = torch.nn.ModuleList(archive.model for archive in archives)
        self._readers: list[Any] = [archive.validation_dataset_reader for archive in archives]
        for member, reader in zip(self.members, self._readers, strict=True):
            reader.tokenizer.pair_with(member.vocab)
        self.cloze = all(member.cloze for member in self.members)

    def extend_embedder_vocab(self, embedding_sources_mapping: Any = None) -> None:
        """AllenNLP calls this on loading, and would hold the members to our empty vocabulary."""

    def check(self, example: TokenizedExample) -> None:
        for member, reader in zip(self.members, self._readers, strict=True):
            member.check(reader.tokenize(example.example))

    def forward(self, questions: QuestionBatch, top_k: int = 1) -> dict[str, Any]:  # type: ignore[override]
        examples = questions["examples"]
        unlabelled = [replace(tokenized.example, gold=None) for tokenized in examples]
        votes: list[list[Answer]] = [[] for _ in examples]
        for member, reader in zip(self.members, self._readers, strict=True):
            tokenized = list(map(reader.tokenize, unlabelled))
            batch = make_batch(tokenized, reader.token_indexers, member.vocab)
            output = member(move_to_device(batch, member.device))
            for ballot, (best,) in zip(votes, output["answers"], strict=True):
                ballot.append(replace(best, score=best.score / len(self.members)))
        return self.answer_output(
            [merge_by_text(ballot, sum)[:top_k] for ballot in votes], examples
        )
