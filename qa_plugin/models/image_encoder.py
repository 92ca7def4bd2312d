"""A frozen Hugging Face vision model, which turns an image into a grid of regions."""

import json
import math
from typing import Any, Optional

import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch.nn import functional
from transformers import AutoConfig, AutoModel, FeatureExtractionMixin
from transformers.modeling_utils import no_init_weights

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.data.files import archived_text

IMAGE_ENCODER_IN_ARCHIVE = "image_encoder.json"


class ImageEncoder(torch.nn.Module, FromParams):
    """
    `pretrained_file` is the name or folder of a convolutional network or a vision transformer.
    AllenNLP drops a key of that name when it loads an archive, which holds all that is needed.
    It sees `image_size` pixels a side, and its states are averaged down to `grid` regions a side.
    """

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(
        self,
        pretrained_file: Optional[str] = None,
        image_size: int = 224,
        grid: int = 8,
        serialization_dir: Optional[str] = None,
    ) -> None:
        super().__init__()
        if min(image_size, grid) < 1:
            raise ConfigurationError("image_size and grid must be at least 1")
        self.image_size, self._grid = image_size, grid
        description = json.loads(
            archived_text(
                IMAGE_ENCODER_IN_ARCHIVE, serialization_dir, lambda: _describe(pretrained_file)
            )
        )
        config = AutoConfig.for_model(**description["config"])
        if pretrained_file:
            network = AutoModel.from_pretrained(
                pretrained_file, config=config, trust_remote_code=False
            )
        else:
            with no_init_weights():
                network = AutoModel.from_config(config, trust_remote_code=False)
        self.network = network.float().requires_grad_(False).eval()
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.tensor(description[name]), persistent=False)
        self.output_dim = self._width()

    def train(self, mode: bool = True) -> "ImageEncoder":
        """Frozen also means no dropout, and no new statistics for batch normalisation."""
        return super().train(False)

    @torch.no_grad()
    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """(batch, size, size, 3) bytes -> (batch, regions, width), row by row from the top left"""
        colours = (pixels / 255 - self.mean) / self.deviation
        states = self.network(pixel_values=colours.permute(0, 3, 1, 2))[0].float()
        if states.dim() == 3:  # a transformer's tokens: a few of its own, then a square of patches
            side = math.isqrt(states.size(1))
            states = states[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
        side = min(self._grid, states.size(2))
        pooled = functional.adaptive_avg_pool2d(states, side)  # (batch, width, side, side)
        regions = pooled.flatten(2).transpose(1, 2)
        return functional.layer_norm(regions, regions.shape[-1:])  # encoders differ in scale

    def _width(self) -> int:
        """Each kind of config has its own name for it, so a blank image is tried."""
        try:
            return self(torch.zeros(1, self.image_size, self.image_size, 3)).size(-1)
        except (TypeError, ValueError, RuntimeError) as error:
            kind, reason = self.network.config.model_type, first_line(error)
            raise InputError(
                f"{kind} cannot encode an image of {self.image_size} pixels a side: {reason}"
            ) from None


def _describe(model_name: Optional[str]) -> str:
    """The network's shape, and how it wants its colours scaled."""
    if not model_name:
        raise InputError(f"{IMAGE_ENCODER_IN_ARCHIVE} is missing, and no pretrained_file is named")
    try:
        config = AutoConfig.from_pretrained(model_name, trust_remote_code=False).to_dict()
        scaling: dict[str, Any] = FeatureExtractionMixin.get_feature_extractor_dict(model_name)[0]
    except (OSError, ValueError) as error:
        reason = first_line(error)
        raise InputError(f"{model_name}: no Hugging Face image encoder: {reason}") from None
    if not scaling.get("do_normalize", True):
        scaling = {}
    unused = "_name_or_path", "id2label", "label2id"
    return json.dumps(
        {
            "config": {key: value for key, value in config.items() if key not in unused},
            "mean": scaling.get("image_mean", 0.0),
            "deviation": scaling.get("image_std", 1.0),
        }
    )
