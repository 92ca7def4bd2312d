"""Makes the shipped reranker: a cross-encoder trained on MS MARCO, in int8."""

import argparse

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from qa_plugin.archives.quantising import prepare_for_int8, quantise
from qa_plugin.core.bundle import RERANKER_ARCHIVE
from qa_plugin.runtime.archives import new_archive
from qa_plugin.runtime.onnx import GRAPH_IN_ARCHIVE
from qa_plugin.text.subwords import TOKENIZER_IN_ARCHIVE

CHECKPOINT = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Relevance(torch.nn.Module):
    """From the word pieces of one question and one passage to one logit."""

    def __init__(self, opening: int, separator: int) -> None:
        super().__init__()
        self.opening, self.separator = torch.tensor([opening]), torch.tensor([separator])
        self.network = AutoModelForSequenceClassification.from_pretrained(
            CHECKPOINT, attn_implementation="eager"
        )

    def forward(self, question: torch.Tensor, passage: torch.Tensor) -> torch.Tensor:
        first = torch.cat([self.opening, question, self.separator])
        second = torch.cat([passage, self.separator])
        types = torch.cat([torch.zeros_like(first), torch.ones_like(second)])
        bert = self.network.bert
        states = bert.embeddings(torch.cat([first, second])[None], types[None])  # (1, length, 384)
        *layers, last = bert.encoder.layer
        for layer in layers:
            (states,) = layer(states)
        # Only the first token's last state is used, so the others' are not computed.
        (state,) = last.attention(states[:, :1], encoder_hidden_states=states)  # (1, 1, 384)
        return self.network.classifier(bert.pooler(last.feed_forward_chunk(state)))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", default=RERANKER_ARCHIVE)
    tokenizer = AutoTokenizer.from_pretrained(CHECKPOINT)
    model = Relevance(tokenizer.cls_token_id, tokenizer.sep_token_id).eval()
    prepare_for_int8(model)
    names = ["question", "passage"]
    with new_archive(parser.parse_args().output) as folder, torch.no_grad():
        torch.onnx.export(
            model,
            (torch.arange(2000, 2007), torch.arange(3000, 3020)),
            folder / GRAPH_IN_ARCHIVE,
            input_names=names,
            dynamic_axes={name: {0: f"{name}_length"} for name in names},
            opset_version=17,
            dynamo=False,
        )
        quantise(folder / GRAPH_IN_ARCHIVE)
        tokenizer.backend_tokenizer.save(str(folder / TOKENIZER_IN_ARCHIVE))


if __name__ == "__main__":
    main()
