"""Gradients for each token, as AllenNLP's saliency interpreters expect them."""

from dataclasses import dataclass
from typing import Any

import torch
from allennlp.data import Vocabulary

from qa_plugin.core.errors import InputError
from qa_plugin.core.lanes import one_lane
from qa_plugin.data.batch import QuestionBatch, RowTensors, Texts
from qa_plugin.models.base import QaModel
from qa_plugin.reading.rows import Chunk, Row
from qa_plugin.reading.windows import Window


def input_gradients(
    model: QaModel, batch: QuestionBatch, probe: torch.nn.Module
) -> tuple[dict[str, Any], dict[str, Any]]:
    """
    Of one labelled question's loss: `grad_input_1` for the passage and `grad_input_2` for the
    question, as with stock BiDAF. Interpreters read and change the vectors by hooks on `probe`.
    """
    (tokenized,) = batch.examples
    if tokenized.example.gold and not tokenized.gold_spans:
        raise InputError("there is no answer in the passage to interpret")
    whole = batch.rows([Row(0, Window(0, len(tokenized), 0, 0))], model.vocab, model.device)
    with torch.no_grad():
        table = model.embed(whole.words).float()  # (slots, width)
        # SimpleGradient drops two leading axes, and would otherwise see only the first token.
        question = probe(table[None, whole.question.slots[:, : len(tokenized.question)]])[0]
        passage = probe(table[None, whole.passage.slots[:, : len(tokenized)]])[0]
    # cuDNN refuses to run an LSTM backward outside training.
    with one_lane(), torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        vectors = torch.cat([table[:1], question.requires_grad_()[0], passage.requires_grad_()[0]])
        given = _VectorForEachToken(batch.examples, batch.indexers, vectors=vectors)
        loss = model.assess(given).loss_sum
        assert loss is not None
        gradients = torch.autograd.grad(loss, [passage, question])
    named = {f"grad_input_{i}": gradient.cpu().numpy() for i, gradient in enumerate(gradients, 1)}
    return named, {"loss": loss}


@dataclass(frozen=True)
class _VectorForEachToken(QuestionBatch):
    """`vectors` has padding's, then the question's, then the passage's, each token on its own."""

    vectors: Any = None

    def rows(self, chunk: Chunk, vocab: Vocabulary, device: torch.device) -> RowTensors:
        shared = super().rows(chunk, vocab, device)
        width, asked = shared.question.slots.size(1), len(self.examples[0].question)
        slots = torch.cat([shared.question.row_slots, shared.passage.row_slots], 1)  # (rows, both)
        real = slots > 0
        token = torch.arange(slots.size(1), device=device).repeat(len(chunk), 1)
        for own, (_, window) in zip(token[:, width:], chunk, strict=True):
            own[: window.end - window.start] = asked + own.new_tensor(window.positions())

        # Each real token gets a new slot, which keeps its old slot's word.
        new_slots = real.flatten().cumsum(0).view_as(real) * real
        padding = slots.new_zeros(1)
        old_slot, vector = torch.cat([padding, slots[real]]), torch.cat([padding, token[real] + 1])
        words = {
            n: {k: ids[:, old_slot] for k, ids in own.items()} for n, own in shared.words.items()
        }
        texts = Texts(new_slots[:, :width]), Texts(new_slots[:, width:])
        return RowTensors(words, shared.forms[old_slot], *texts, self.vectors[vector])
