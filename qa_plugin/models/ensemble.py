from pathlib import Path
from typing import Any, Optional

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive

from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.reader import QaReader
from qa_plugin.models.base import Assessment, QaModel
from qa_plugin.reading.engine import VotingEngine
from qa_plugin.runtime.archives import member_folders


@Model.register("qa_ensemble")
class Ensemble(QaModel):
    """`size` models that vote. Each is an unpacked archive inside the ensemble's."""

    authorized_missing_keys = ["members"]  # noqa: RUF012  # they load their own weights

    def __init__(self, vocab: Vocabulary, size: int, serialization_dir: str, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        overrides = {"model.precision": self.precision}
        folders = member_folders(Path(serialization_dir), size)
        archives = [load_archive(str(folder), overrides=overrides) for folder in folders]
        self.members: Any = torch.nn.ModuleList(archive.model for archive in archives)
        self._readers: list[Any] = [archive.validation_dataset_reader for archive in archives]
        for archive, reader in zip(archives, self._readers, strict=True):
            reader.tokenizer.pair_with(archive.model.vocab.get_token_to_index_vocabulary())

    @property
    def cloze(self) -> bool:
        return all(member.cloze for member in self.members)

    def extend_embedder_vocab(self, embedding_sources_mapping: Any = None) -> None:
        """AllenNLP calls this on loading, and would hold the members to our empty vocabulary."""

    def engine(self, reader: Optional[QaReader] = None) -> VotingEngine:
        pairs = zip(self.members, self._readers, strict=True)
        return VotingEngine([member.engine(own_reader) for member, own_reader in pairs])

    def check(self, example: TokenizedExample) -> None:
        self.engine().tokenize(example.example)

    def assess(self, batch: QuestionBatch) -> Assessment:
        predictions = self.engine().predict(batch.examples, [1] * len(batch.examples))
        return Assessment(None, [prediction.answers[0] for prediction in predictions])
