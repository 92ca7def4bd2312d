"""allennlp-models' BiDAF, converted to ours with its weights."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common.params import remove_keys_from_params
from allennlp.data import DatasetReader
from allennlp.models import Model
from allennlp.models.archival import get_weights_path

from qa_plugin.archives.checking import check_config
from qa_plugin.core.errors import InputError
from qa_plugin.nn.encode.lstm import BiLstm
from qa_plugin.runtime.archives import Config, read_config, section


def from_stock_archive(folder: Path) -> tuple[Config, Model, Any]:
    """`folder` is the unpacked archive. Its reader, which would fetch a model, is never built."""
    config = read_config(folder)
    if (kind := section(config["model"]).get("type")) != "bidaf":
        raise InputError(f"only allennlp-models' bidaf can be imported, not {kind}")
    import allennlp_models.rc.models  # noqa: F401  # slow, and it registers bidaf

    check_config(config, folder, {}, ours=True)
    params = Params(deepcopy(config))
    stock = Model.load(params.duplicate(), folder, get_weights_path(folder))
    remove_keys_from_params(params)
    ours, model = from_stock_bidaf(params.as_dict(quiet=True), stock)
    return ours, model, DatasetReader.from_params(Params(deepcopy(ours["dataset_reader"])))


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
    """torch's bidirectional LSTM has both directions of all layers in one module."""
    for suffix, layers in (("", target.rightward), ("_reverse", target.leftward)):
        for depth, layer in enumerate(layers):
            for name, parameter in layer.named_parameters():
                parameter.data.copy_(getattr(source, f"{name[:-1]}{depth}{suffix}"))


def _bilstm(encoder: Config) -> Config:
    if encoder["type"] != "lstm" or not encoder.get("bidirectional"):
        raise InputError("only a BiDAF whose encoders are bidirectional LSTMs can be imported")
    layers = encoder.get("num_layers", 1)
    return {"type": "qa_bilstm", "hidden_dim": encoder["hidden_size"], "num_layers": layers}
