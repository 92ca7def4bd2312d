"""Gradients for each token, as AllenNLP's saliency interpreters expect them."""

from typing import Any

import torch

from qa_plugin.core.errors import InputError
from qa_plugin.data.field import QuestionBatch, words_at
from qa_plugin.models.base import QaModel
from qa_plugin.nn.lanes import one_lane


def input_gradients(
    model: QaModel, batch: QuestionBatch, probe: torch.nn.Module
) -> tuple[dict[str, Any], dict[str, Any]]:
    """
    Of one labelled question's loss: `grad_input_1` for the passage and `grad_input_2` for the
    question, as with stock BiDAF. Interpreters read and change the vectors by hooks on `probe`.
    """
    with torch.no_grad():
        table = model.embed(batch["words"]).float()
        # SimpleGradient drops two leading axes, and would otherwise see only the first token.
        question, passage = (
            probe(table[None, slots])[0] for slots in (batch["question"], batch["passage"])
        )
    # cuDNN refuses to run an LSTM backward outside training.
    with one_lane(), torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        vectors = torch.cat([table[:1], question.requires_grad_()[0], passage.requires_grad_()[0]])
        with model.uncounted() as totals:
            output = model({**_a_slot_for_each_token(batch), "vectors": vectors})
        if totals.without_target:
            raise InputError("there is no answer in the passage to interpret")
        gradients = torch.autograd.grad(output["loss"], [passage, question])
    return {f"grad_input_{i}": g.cpu().numpy() for i, g in enumerate(gradients, 1)}, output


def _a_slot_for_each_token(batch: QuestionBatch) -> QuestionBatch:
    question, passage = batch["question"][0], batch["passage"][0]
    slots = torch.cat([question.new_zeros(1), question, passage])
    own = torch.arange(len(slots), device=slots.device)[None]
    return {
        "words": words_at(batch["words"], slots),
        "forms": batch["forms"][slots],
        "question": own[:, 1 : 1 + len(question)],
        "passage": own[:, 1 + len(question) :],
        "examples": batch["examples"],
    }
