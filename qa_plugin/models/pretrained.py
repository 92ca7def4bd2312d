import json
from typing import Any, Optional

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from transformers import AutoConfig, AutoModelForQuestionAnswering
from transformers.modeling_utils import no_init_weights

from qa_plugin.data.archived import archived_text
from qa_plugin.data.subwords import fast_tokenizer
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.rows import Rows
from qa_plugin.models.source import PASSAGE, QUESTION
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.hardware import in_fp32, lowered
from qa_plugin.nn.lanes import Tensors
from qa_plugin.nn.packing import Packing

ENCODER_IN_ARCHIVE = "encoder.json"


@Model.register("qa_pretrained_transformer")
class PretrainedTransformer(ExtractiveModel):
    """
    A Hugging Face encoder under w_start and w_end, which come with it if it was trained for QA.

    `pretrained_file` is its name or folder. AllenNLP drops a key of that name when it loads an
    archive, which holds all that is needed. The null logits are those of the first token.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        pretrained_file: Optional[str] = None,
        max_question_tokens: int = 64,
        dropout: float = 0.1,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._max_question_tokens = max_question_tokens
        text = archived_text(
            ENCODER_IN_ARCHIVE, serialization_dir, lambda: _describe(pretrained_file)
        )
        description = json.loads(text)
        self._markers, self._types = description["markers"], description["types"]
        # Written-out attention is the faster one in bf16 on the CPU.
        options = {"attn_implementation": "eager"}
        if pretrained_file:
            network = AutoModelForQuestionAnswering.from_pretrained(pretrained_file, **options)
        else:
            with no_init_weights():
                config = AutoConfig.for_model(**description["config"])
                network = AutoModelForQuestionAnswering.from_config(config, **options)
        self.encoder = network.base_model.float()
        self.pointers = torch.nn.Parameter(network.qa_outputs.weight.data.float().t().contiguous())
        for module in list(self.encoder.modules()):
            if type(module).__name__.endswith("SelfAttention"):
                module.register_forward_pre_hook(_lower_inputs)
            for name, child in module.named_children():
                if isinstance(child, torch.nn.Dropout):
                    setattr(module, name, SequenceDropout(dropout))

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.encoder.get_input_embeddings()(words["subwords"]["ids"][0])

    def score(self, rows: Rows) -> Tensors:
        question = rows.question.row_slots[:, : self._max_question_tokens]
        passage, ids = rows.passage.row_slots, rows.words["subwords"]["ids"][0]
        before, between, after = (
            ids.new_tensor(m).expand(passage.size(0), -1) for m in self._markers
        )
        parts = [before, ids[question], between, ids[passage], after]
        packing = Packing([before >= 0, question > 0, between >= 0, passage > 0, after >= 0])
        inputs = {"attention_mask": packing.mask.long()}
        if rows.vectors is None:
            padding = self.encoder.config.pad_token_id
            inputs["input_ids"] = packing.pack(parts).masked_fill(~packing.mask, padding)
        else:
            vectors = list(map(self.encoder.get_input_embeddings(), parts))
            vectors[QUESTION], vectors[PASSAGE] = rows.vectors[question], rows.vectors[passage]
            inputs["inputs_embeds"] = packing.pack(vectors)
        if getattr(self.encoder.config, "type_vocab_size", 1) > 1:
            types = map(torch.full_like, parts, self._types)
            inputs["token_type_ids"] = packing.pack(list(types))
        states = self.encoder(**inputs)[0]
        with in_fp32(states):
            logits = states.float() @ self.pointers
        of_passage = packing.unpack(logits, PASSAGE)[:, :, None]
        return [of_passage, logits[:, 0]] if self.learns_no_answer else [of_passage]


def _lower_inputs(attention: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """BERT's fp32 mask would lift its attention scores to fp32, which halves the speed."""
    return tuple(lowered(x) if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs)


def _describe(model_name: Optional[str]) -> str:
    """The encoder's shape, and the markers and token types of the five parts of its input."""
    assert model_name, "pretrained_file is needed unless the model comes from an archive"
    pair = fast_tokenizer(model_name).encode("a", "a")
    texts = [index for index, text in enumerate(pair.special_tokens_mask) if not text]
    question, passage = texts[0], texts[-1]
    between = [i for i in range(question, passage) if pair.special_tokens_mask[i]]
    config = AutoConfig.from_pretrained(model_name).to_dict()
    del config["_name_or_path"]
    return json.dumps(
        {
            "config": config,
            "markers": [
                pair.ids[:question],
                [pair.ids[i] for i in between],
                pair.ids[passage + 1 :],
            ],
            "types": [pair.type_ids[i] for i in (0, question, between[0], passage, -1)],
        }
    )
