from typing import Any, Optional

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from transformers import AutoModelForQuestionAnswering

from qa_plugin.core.errors import InputError
from qa_plugin.data.batch import RowTensors
from qa_plugin.models.checkpoint import Checkpoint, adapt_layers
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.nn.encode.narrowing import blocks_of
from qa_plugin.nn.execution.precision import in_fp32
from qa_plugin.reading.scorer import Logits
from qa_plugin.reading.windows import MAX_QUESTION_TOKENS, EncoderRoom


@Model.register("qa_pretrained_transformer")
class PretrainedTransformer(ExtractiveModel):
    """
    A Hugging Face encoder under w_start and w_end, which come with it if it was trained for QA.

    `pretrained_file` is its name or folder. AllenNLP drops a key of that name when it loads an
    archive, which holds all that is needed. The null logits are those of the first token.
    """

    tokens_are_costly = True

    def __init__(
        self,
        vocab: Vocabulary,
        pretrained_file: Optional[str] = None,
        max_question_tokens: int = MAX_QUESTION_TOKENS,
        dropout: float = 0.1,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        # Two labels: a start and an end, whatever head the checkpoint had.
        self._checkpoint = Checkpoint(pretrained_file, serialization_dir, labels=2)
        description = self._checkpoint.description
        self._room = self.plan.room = EncoderRoom.of(description, max_question_tokens)
        network = self._checkpoint.network(AutoModelForQuestionAnswering)
        if not isinstance(getattr(network, "qa_outputs", None), torch.nn.Linear):
            kind = network.config.model_type
            raise InputError(f"the QA head of {kind} is not two vectors, as ours is")
        self.encoder = network.base_model.float()
        if widths := description.get("widths"):  # it was pruned
            for block, width in zip(blocks_of(self.encoder), widths, strict=True):
                block.keep(torch.arange(width))
        self.pointers = torch.nn.Parameter(network.qa_outputs.weight.data.float().t().contiguous())
        adapt_layers(self.encoder, dropout)

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.encoder.get_input_embeddings()(words["subwords"]["ids"][0])

    def score(self, rows: RowTensors) -> Logits:
        question = rows.question.row_slots[:, : self._room.question_tokens]
        layout, inputs = self._checkpoint.inputs(
            self.encoder, rows, first=question, second=rows.passage.row_slots
        )
        states = self.encoder(**inputs)[0]  # (rows, length, width)
        with in_fp32(states):
            logits = states.float() @ self.pointers  # (rows, length, 2)
        null = logits[:, 0] if self.learns_no_answer else None
        return Logits(layout.passage_part(logits)[:, :, None], null)
