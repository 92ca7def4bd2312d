"""Our models with the weights of a Hugging Face checkpoint or of allennlp-models' BiDAF."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common.params import remove_keys_from_params, with_overrides
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model
from allennlp.models.archival import get_weights_path
from transformers import AutoConfig

from qa_plugin.core.errors import InputError
from qa_plugin.inference.archives import Config
from qa_plugin.nn.lstm import BiLstm


def from_hugging_face(
    name: str, folder: Path, no_answer: bool, overrides: Config
) -> tuple[Config, Model, DatasetReader]:
    """Leaves the tokenizer and the encoder's shape in `folder`."""
    try:
        architectures = AutoConfig.from_pretrained(name).architectures or []
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: neither an archive nor a Hugging Face model: {error}") from None
    if not any(kind.endswith("ForQuestionAnswering") for kind in architectures):
        raise InputError(
            f"{name}: not trained for QA; pretrained_transformer.jsonnet fine-tunes it"
        )
    config: Config = {
        "dataset_reader": {
            "type": "qa_squad",
            "tokenizer": {"type": "qa_pretrained", "model_name": name},
            "token_indexers": {"subwords": {"type": "qa_subword"}},
        },
        "model": {
            "type": "qa_pretrained_transformer",
            "pretrained_file": name,
            "precision": "auto",
            "max_answer_tokens": 30,
            "no_answer": no_answer,
            "windows": {"type": "qa_sliding", "size": 384, "overlap": 128},
        },
    }
    params = Params(with_overrides(deepcopy(config), overrides))
    extras: Config = {"serialization_dir": str(folder)}
    model = Model.from_params(params["model"], vocab=Vocabulary.empty(), **extras)
    return config, model, DatasetReader.from_params(params["dataset_reader"], **extras)


def from_stock_archive(config: Config, folder: Path) -> tuple[Config, Model]:
    """`folder` is the unpacked archive. Its reader, which would fetch a model, is never built."""
    if config["model"]["type"] != "bidaf":
        raise InputError(
            f"only allennlp-models' bidaf can be imported, not {config['model']['type']}"
        )
    import allennlp_models.rc  # noqa: F401  # slow, and it registers bidaf

    params = Params(deepcopy(config))
    stock = Model.load(params.duplicate(), folder, get_weights_path(folder))
    remove_keys_from_params(params)
    return from_stock_bidaf(params.as_dict(quiet=True), stock)


def from_stock_bidaf(config: Config, stock: Any) -> tuple[Config, Model]:
    """The embedder stays stock's own, since its character CNN gives short words zeros."""
    theirs = config["model"]
    attention = theirs["matrix_attention"]
    if attention.get("combination") != "x,y,x*y" or "activation" in attention:
        raise InputError("only a BiDAF with the linear x,y,x*y attention can be imported")
    ours = {
        "dataset_reader": {
            "type": "qa_squad",
            "token_indexers": config["dataset_reader"].get(
                "token_indexers", {"tokens": "single_id"}
            ),
        },
        "model": {
            "type": "qa_bidaf",
            "precision": "auto",
            "embedder": theirs["text_field_embedder"],
            "word_encoder": {"type": "qa_highway", "num_layers": theirs["num_highway_layers"]},
            "contextual": _bilstm(theirs["phrase_layer"]),
            "interaction": {
                "type": "qa_attention_flow",
                "similarity": "qa_trilinear",
                "fusion": "qa_concat",
            },
            "modelling": [_bilstm(theirs["modeling_layer"])],
            "head": {
                "type": "qa_span",
                "end_encoder": _bilstm(theirs["span_end_encoder"]),
                "condition_on_start": True,
            },
            "windows": {"type": "qa_sliding", "size": 1000, "overlap": 200},  # whole SQuAD passages
        },
    }
    model: Any = Model.from_params(Params(deepcopy(ours["model"])), vocab=stock.vocab)
    model.embedder.load_state_dict(stock._text_field_embedder.state_dict())
    model.word_encoder.highway.load_state_dict(stock._highway_layer._module.state_dict())
    copy_lstm(stock._phrase_layer._module, model.contextual)
    copy_lstm(stock._modeling_layer._module, model.modelling[0])
    copy_lstm(stock._span_end_encoder._module, model.head.end_encoder)
    # Their biases before a softmax cancel.
    model.interaction.similarity.weight.data.copy_(stock._matrix_attention._weight_vector)
    model.head.start.weight.data.copy_(stock._span_start_predictor._module.weight[0])
    model.head.end.weight.data.copy_(stock._span_end_predictor._module.weight[0])
    return ours, model


def copy_lstm(source: torch.nn.LSTM, target: BiLstm) -> None:
    for suffix, layers in (("", target.rightward), ("_reverse", target.leftward)):
        for depth, layer in enumerate(layers):
            for name, parameter in layer.named_parameters():
                parameter.data.copy_(getattr(source, f"{name[:-1]}{depth}{suffix}"))


def _bilstm(encoder: Config) -> Config:
    if encoder["type"] != "lstm" or not encoder.get("bidirectional"):
        raise InputError("only a BiDAF whose encoders are bidirectional LSTMs can be imported")
    layers = encoder.get("num_layers", 1)
    return {"type": "qa_bilstm", "hidden_dim": encoder["hidden_size"], "num_layers": layers}
