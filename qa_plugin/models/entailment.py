"""Yes/no and multiple choice, as entailment: how far does the passage bear out each choice?"""

from typing import Any, Optional

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSequenceClassification

from qa_plugin.core.errors import InputError
from qa_plugin.data.batch import QuestionBatch, RowTensors
from qa_plugin.data.choices import CHOICES
from qa_plugin.models.checkpoint import Checkpoint, adapt_layers
from qa_plugin.models.choosing import ChoosingModel, OptionScores
from qa_plugin.models.task import Solution
from qa_plugin.nn.encode.disentangled import speed_up_deberta
from qa_plugin.nn.execution.lanes import Tensors
from qa_plugin.nn.execution.precision import in_fp32
from qa_plugin.reading.claims import Claim, TokenizedChoices
from qa_plugin.reading.rows import Chunk, rows_of

# A head that was trained on other data is too sure of itself on ours, and the first steps would
# spoil the encoder to correct that.
_FIRST_TRUST = 0.3


@Model.register("qa_entailment")
class Entailment(ChoosingModel):
    """
    A Hugging Face classifier reads the passage as premise, and question and choice as a claim.
    The choice's logit is a weighted sum of the classifier's. For a checkpoint that was trained for
    natural language inference, it starts as entailment minus contradiction.

    `pretrained_file` is its name or folder, which an archive does not need. The embeddings do not
    learn, and nor does the lower `frozen_share` of the layers.
    """

    task = CHOICES
    tokens_are_costly = True

    def __init__(
        self,
        vocab: Vocabulary,
        pretrained_file: Optional[str] = None,
        frozen_share: float = 0.6,
        dropout: float = 0.0,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if not 0 <= frozen_share <= 1:
            raise ConfigurationError("frozen_share must be from 0 to 1")
        self._checkpoint = Checkpoint(pretrained_file, serialization_dir)
        self.classifier = self._checkpoint.network(AutoModelForSequenceClassification).float()
        self.label_weights = torch.nn.Parameter(_first_weights(self.classifier.config.id2label))
        adapt_layers(self.classifier.base_model, dropout)
        speed_up_deberta(self.classifier)
        _freeze_lower_part(self.classifier.base_model, frozen_share)
        # The head's own dropout would draw from a generator that the lanes share.
        for module in self.classifier.modules():
            if type(module) is torch.nn.Dropout:
                module.p = 0.0

    def check(self, example: TokenizedChoices) -> None:  # type: ignore[override]
        """Cutting a claim short would drop the choice, which is its end."""
        if len(example) > self._checkpoint.room:
            raise InputError(
                f"the question, a choice and what is read of the passage have {len(example):,} "
                f"tokens, and the encoder takes {self._checkpoint.room:,}; "
                "shorten them, or lower the reader's passage_tokens"
            )

    def options(self, tokenized: TokenizedChoices) -> list[str]:
        return list(tokenized.options)

    def solve(self, batch: QuestionBatch, *, with_loss: bool, with_results: bool) -> Solution:
        whole = super().solve
        if with_results or not with_loss:
            return whole(batch, with_loss=with_loss, with_results=with_results)

        def loss_of(numbers: list[int]) -> Any:
            return whole(batch.part(numbers), with_loss=True, with_results=False).loss_sum

        questions: Any = batch.examples
        sizes = [len(question) * len(question.claims) for question in questions]
        return Solution(self.loss_in_parts(loss_of, sizes), None)

    def score(self, batch: QuestionBatch) -> OptionScores:
        questions: Any = batch.examples
        for question in questions:
            self.check(question)
        support = self._support([c for question in questions for c in question.claims], batch)
        by_question = support.split([len(question.claims) for question in questions])
        # "No" has no claim of its own. Its logit is 0, which makes the softmax a sigmoid.
        logits = [
            pad(own, (len(question.options) - len(own), 0))
            for own, question in zip(by_question, questions, strict=True)
        ]
        return OptionScores(pad_sequence(logits, batch_first=True))

    def _support(self, claims: list[Claim], batch: QuestionBatch) -> torch.Tensor:
        """(claims,)"""
        of_claims = QuestionBatch([claim.tokenized for claim in claims], batch.indexers)
        rows = rows_of([claim.evidence] for claim in claims)
        chunks, outputs = self.run_chunks(self._support_in_chunk, of_claims, rows)
        support = torch.cat([own for (own,) in outputs])  # in the chunks' order
        order = torch.tensor([row.question for chunk in chunks for row in chunk])
        return support[order.argsort().to(support.device)]

    def _support_in_chunk(self, chunk: Chunk, rows: RowTensors) -> Tensors:
        """[(rows,)]"""
        premise, claim = rows.passage.row_slots, rows.question.row_slots
        _, inputs = self._checkpoint.inputs(self.classifier, rows, first=premise, second=claim)
        labels = self.classifier(**inputs)[0]  # (rows, labels)
        with in_fp32(labels):
            return [labels.float() @ self.label_weights]


def _first_weights(labels: dict[int, str]) -> torch.Tensor:
    """(labels,). Of a head that is new or has another job, the last label stands for support."""
    names = [labels[number].lower() for number in sorted(labels)]
    supports = torch.tensor([name.startswith("entail") for name in names])
    refutes = torch.tensor([name.startswith(("contradict", "not", "non")) for name in names])
    if supports.any():
        return _FIRST_TRUST * (supports.float() - refutes.float())
    return torch.eye(len(names))[-1].clone()


def _freeze_lower_part(encoder: Any, share: float) -> None:
    """Gradients then stop at the first layer that learns, which saves the pass back below it."""
    depth = encoder.config.num_hidden_layers
    lists = (module for module in encoder.modules() if isinstance(module, torch.nn.ModuleList))
    layers = next((each for each in lists if len(each) == depth), None)
    if layers is None:  # as in ALBERT, whose layers are all one
        encoder.get_input_embeddings().requires_grad_(False)
        return
    encoder.requires_grad_(False)
    layers[int(share * depth) :].requires_grad_(True)
    if getattr(encoder, "pooler", None) is not None:  # BERT's, which is part of the head
        encoder.pooler.requires_grad_(True)
