"""What the models on a Hugging Face encoder share: building it, and laying out its input."""

import json
from functools import partial
from typing import Any, Optional

import torch
from transformers import AutoConfig
from transformers.modeling_utils import no_init_weights

from qa_plugin.core.errors import InputError
from qa_plugin.data.batch import RowTensors
from qa_plugin.data.files import archived_text, fetch_tokenizer
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.encode.source_layout import SourceLayout
from qa_plugin.nn.execution.precision import in_product_type
from qa_plugin.reading.windows import ENCODER_IN_ARCHIVE, EncoderRoom

# Written-out attention is the faster one in bf16 on the CPU. No checkpoint's own code is run.
LOADING: dict[str, Any] = {"attn_implementation": "eager", "trust_remote_code": False}


class Checkpoint:
    """
    Training has its `name`, or folder, and stores its `description`. Loading an archive has only
    that description. `labels` is the width of the head, by default the checkpoint's own.
    """

    def __init__(
        self, name: Optional[str], serialization_dir: Optional[str], labels: Optional[int] = None
    ) -> None:
        self._name = name
        describe = partial(_describe, name, labels)
        self.description = json.loads(
            archived_text(ENCODER_IN_ARCHIVE, serialization_dir, describe)
        )
        self.room = EncoderRoom.of(self.description, 0).tokens  # for both texts together

    def network(self, kind: Any) -> Any:
        """Of one of the `AutoModelFor...` kinds. Without a name, its weights are left unset."""
        config = AutoConfig.for_model(**self.description["config"])
        if self._name:
            return kind.from_pretrained(self._name, config=config, **LOADING)
        with no_init_weights():
            return kind.from_config(config, **LOADING)

    def inputs(
        self, encoder: Any, rows: RowTensors, *, first: torch.Tensor, second: torch.Tensor
    ) -> tuple[SourceLayout, dict[str, torch.Tensor]]:
        """
        Two texts as slots, (rows, tokens) each -> their layout between the markers, and the
        encoder's arguments, (rows, length, ...) each.
        """
        ids = rows.words["subwords"]["ids"][0]  # (slots,)
        markers = list(map(ids.new_tensor, self.description["markers"]))
        counts = list(map(len, self.description["markers"]))
        layout = SourceLayout(first > 0, second > 0, counts, self.room + sum(counts))

        inputs = {"attention_mask": layout.mask.long()}
        if rows.vectors is None:
            packed = layout.pack(ids[first], ids[second], markers)  # (rows, length)
            inputs["input_ids"] = packed.masked_fill(~layout.mask, encoder.config.pad_token_id)
        else:
            vectors, of_markers = rows.vectors, map(encoder.get_input_embeddings(), markers)
            inputs["inputs_embeds"] = layout.pack(vectors[first], vectors[second], [*of_markers])
        if getattr(encoder.config, "type_vocab_size", 1) > 1:
            before, of_first, between, of_second, after = self.description["types"]
            inputs["token_type_ids"] = layout.pack(
                torch.full_like(first, of_first),
                torch.full_like(second, of_second),
                layout.markers_of(first, [before, between, after]),
            )
        return layout, inputs


def adapt_layers(network: torch.nn.Module, dropout: float) -> None:
    """Gives it our dropout, which lanes can share, and keeps its attention in bf16."""
    for module in list(network.modules()):
        if type(module).__name__.endswith("SelfAttention"):
            module.register_forward_pre_hook(_inputs_in_product_type)
        for name, child in module.named_children():
            if isinstance(child, torch.nn.Dropout):
                setattr(module, name, SequenceDropout(dropout))


def _inputs_in_product_type(attention: torch.nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """BERT's fp32 mask would lift its attention scores to fp32, which halves the speed."""
    return tuple(
        in_product_type(x) if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs
    )


def _describe(model_name: Optional[str], labels: Optional[int]) -> str:
    """The encoder's shape, and the markers and token types of the five parts of its input."""
    if not model_name:
        raise InputError(f"{ENCODER_IN_ARCHIVE} is missing, and no pretrained_file is named")
    pair = fetch_tokenizer(model_name).encode("a", "a")
    texts = [index for index, special in enumerate(pair.special_tokens_mask) if not special]
    first, second = texts[0], texts[-1]
    between = [i for i in range(first, second) if pair.special_tokens_mask[i]]
    if not between:
        raise InputError(f"{model_name}: its tokenizer puts no marker between two texts")
    config = AutoConfig.from_pretrained(model_name, trust_remote_code=False)
    if labels:
        config.num_labels = labels
    return json.dumps(
        {
            "config": {key: v for key, v in config.to_dict().items() if key != "_name_or_path"},
            "markers": [pair.ids[:first], [pair.ids[i] for i in between], pair.ids[second + 1 :]],
            "types": [pair.type_ids[i] for i in (0, first, between[0], second, -1)],
        }
    )
