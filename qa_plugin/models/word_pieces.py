import json
from typing import Optional

import torch
from allennlp.modules import TokenEmbedder
from torch.nn import functional
from transformers import AutoModel

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.data.files import archived_text

WORD_PIECES_IN_ARCHIVE = "word_pieces.json"


@TokenEmbedder.register("qa_word_pieces")
class WordPieces(TokenEmbedder):
    """
    The fixed input vectors of the Hugging Face model `pretrained_file`, without its layers, for
    the ids that its tokenizer gives. They go into the archive, standardised.
    """

    vectors: torch.Tensor

    def __init__(
        self, pretrained_file: Optional[str] = None, serialization_dir: Optional[str] = None
    ) -> None:
        super().__init__()
        table = _fetch_table(pretrained_file) if pretrained_file else None

        def describe() -> str:
            if table is None:
                raise InputError(f"{WORD_PIECES_IN_ARCHIVE} is missing, and no model is named")
            return json.dumps({"shape": list(table.shape)})

        description = json.loads(archived_text(WORD_PIECES_IN_ARCHIVE, serialization_dir, describe))
        vectors = torch.zeros(description["shape"]) if table is None else table
        self.register_buffer("vectors", vectors.half())

    def get_output_dim(self) -> int:
        return self.vectors.size(1)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        """(...) -> (..., width)"""
        return self.vectors[ids].float()


def _fetch_table(model_name: str) -> torch.Tensor:
    try:
        model = AutoModel.from_pretrained(model_name, trust_remote_code=False)
        table = model.get_input_embeddings().weight.data.float()
    except (OSError, ValueError, AttributeError, NotImplementedError) as error:
        reason = first_line(error)
        raise InputError(f"{model_name}: no Hugging Face model of text: {reason}") from None
    return functional.layer_norm(table, table.shape[1:])
