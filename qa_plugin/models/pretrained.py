import json
from typing import Any, Optional

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from transformers import AutoConfig, AutoModelForQuestionAnswering
from transformers.modeling_utils import no_init_weights

from qa_plugin.core.errors import InputError
from qa_plugin.data.batch import RowTensors
from qa_plugin.data.files import archived_text, fetch_tokenizer
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.encode.narrowing import blocks_of
from qa_plugin.nn.encode.source_layout import SourceLayout
from qa_plugin.nn.execution.precision import in_fp32, in_product_type
from qa_plugin.reading.scorer import Logits
from qa_plugin.reading.windows import ENCODER_IN_ARCHIVE, MAX_QUESTION_TOKENS, EncoderRoom

# Written-out attention is the faster one in bf16 on the CPU. No checkpoint's own code is run.
LOADING: dict[str, Any] = {"attn_implementation": "eager", "trust_remote_code": False}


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
        description = json.loads(
            archived_text(ENCODER_IN_ARCHIVE, serialization_dir, lambda: _describe(pretrained_file))
        )
        self._markers, self._types = description["markers"], description["types"]
        self._room = self.plan.room = EncoderRoom.of(description, max_question_tokens)
        config = AutoConfig.for_model(**description["config"])
        if pretrained_file:
            network = AutoModelForQuestionAnswering.from_pretrained(
                pretrained_file, config=config, **LOADING
            )
        else:
            with no_init_weights():
                network = AutoModelForQuestionAnswering.from_config(config, **LOADING)
        if not isinstance(getattr(network, "qa_outputs", None), torch.nn.Linear):
            raise InputError(f"the QA head of {config.model_type} is not two vectors, as ours is")
        self.encoder = network.base_model.float()
        if widths := description.get("widths"):  # it was pruned
            for block, width in zip(blocks_of(self.encoder), widths, strict=True):
                block.keep(torch.arange(width))
        self.pointers = torch.nn.Parameter(network.qa_outputs.weight.data.float().t().contiguous())
        for module in list(self.encoder.modules()):
            if type(module).__name__.endswith("SelfAttention"):
                module.register_forward_pre_hook(_inputs_in_product_type)
            for name, child in module.named_children():
                if isinstance(child, torch.nn.Dropout):
                    setattr(module, name, SequenceDropout(dropout))

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.encoder.get_input_embeddings()(words["subwords"]["ids"][0])

    def score(self, rows: RowTensors) -> Logits:
        question = rows.question.row_slots[:, : self._room.question_tokens]
        passage, ids = rows.passage.row_slots, rows.words["subwords"]["ids"][0]
        markers, counts = list(map(ids.new_tensor, self._markers)), list(map(len, self._markers))
        layout = SourceLayout(question > 0, passage > 0, counts, self._room.tokens + sum(counts))

        inputs = {"attention_mask": layout.mask.long()}
        if rows.vectors is None:
            packed = layout.pack(ids[question], ids[passage], markers)  # (rows, length)
            inputs["input_ids"] = packed.masked_fill(~layout.mask, self.encoder.config.pad_token_id)
        else:
            vectors, of_markers = rows.vectors, map(self.encoder.get_input_embeddings(), markers)
            inputs["inputs_embeds"] = layout.pack(
                vectors[question], vectors[passage], [*of_markers]
            )
        if getattr(self.encoder.config, "type_vocab_size", 1) > 1:
            before, of_question, between, of_passage, after = self._types
            inputs["token_type_ids"] = layout.pack(
                torch.full_like(question, of_question),
                torch.full_like(passage, of_passage),
                layout.markers_of(question, [before, between, after]),
            )

        states = self.encoder(**inputs)[0]  # (rows, length, width)
        with in_fp32(states):
            logits = states.float() @ self.pointers  # (rows, length, 2)
        null = logits[:, 0] if self.learns_no_answer else None
        return Logits(layout.passage_part(logits)[:, :, None], null)


def _inputs_in_product_type(attention: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """BERT's fp32 mask would lift its attention scores to fp32, which halves the speed."""
    return tuple(
        in_product_type(x) if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs
    )


def _describe(model_name: Optional[str]) -> str:
    """The encoder's shape, and the markers and token types of the five parts of its input."""
    if not model_name:
        raise InputError(f"{ENCODER_IN_ARCHIVE} is missing, and no pretrained_file is named")
    pair = fetch_tokenizer(model_name).encode("a", "a")
    texts = [index for index, special in enumerate(pair.special_tokens_mask) if not special]
    question, passage = texts[0], texts[-1]
    between = [i for i in range(question, passage) if pair.special_tokens_mask[i]]
    if not between:
        raise InputError(f"{model_name}: its tokenizer puts no marker between two texts")
    config = AutoConfig.from_pretrained(model_name, trust_remote_code=False)
    config.num_labels = 2  # a start and an end, whatever head the checkpoint had
    return json.dumps(
        {
            "config": {key: v for key, v in config.to_dict().items() if key != "_name_or_path"},
            "markers": [
                pair.ids[:question],
                [pair.ids[i] for i in between],
                pair.ids[passage + 1 :],
            ],
            "types": [pair.type_ids[i] for i in (0, question, between[0], passage, -1)],
        }
    )
