"""Tiny Hugging Face vision models with random weights."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

_TRANSFORMER = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
SIZES = {
    "dinov2": {**_TRANSFORMER, "patch_size": 28, "initializer_range": 0.3},
    "resnet": {"embedding_size": 4, "hidden_sizes": [8, 8, 8, 16], "depths": [1, 1, 1, 1]},
}
_FOLDER = TemporaryDirectory()


@cache
def tiny_image_encoder(family="resnet"):
    folder = Path(_FOLDER.name, family)
    config = transformers.AutoConfig.for_model(family, **SIZES[family])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    scaling = {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4]}
    (folder / "preprocessor_config.json").write_text(json.dumps(scaling))
    return str(folder)
