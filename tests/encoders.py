"""Tiny Hugging Face checkpoints with random weights: for QA, one for each kind of tokenizer."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers
from tokenizers import implementations, processors

FAMILIES = ["bert", "distilbert", "roberta", "xlm-roberta"]
TEXT = str(Path(__file__).resolve().parents[1] / "fixtures/tab/train.txt")
_FOLDER = TemporaryDirectory()


def _tokenizer(family):
    if family in ("bert", "distilbert"):
        tokenizer = implementations.BertWordPieceTokenizer(strip_accents=False)
        tokenizer.train(TEXT, vocab_size=400, show_progress=False)
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        return tokenizer, {"pad_token": "[PAD]", "sep_token": "[SEP]"}
    markers = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>"], "show_progress": False}
    if family == "roberta":
        tokenizer = implementations.ByteLevelBPETokenizer()
        tokenizer.train(TEXT, vocab_size=400, **markers)
    else:
        tokenizer = implementations.SentencePieceBPETokenizer(fuse_unk=False)
        tokenizer.train(TEXT, vocab_size=400, **markers)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), False)
    return tokenizer, {"pad_token": "<pad>", "sep_token": "</s>"}


@cache
def tiny_encoder(family="bert"):
    folder = str(Path(_FOLDER.name, family))
    backend, markers = _tokenizer(family)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer, **markers)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 16
    if "roberta" in family:
        sizes["type_vocab_size"] = 1
    config = transformers.AutoConfig.for_model(
        family, vocab_size=400, pad_token_id=tokenizer.pad_token_id, initializer_range=0.3, **sizes
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.AutoModelForQuestionAnswering.from_config(config)
        torch.nn.init.normal_(network.qa_outputs.bias)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@cache
def tiny_classifier(family="deberta-v2", labels=("contradiction", "entailment", "neutral")):
    """Of two layers, with a head for these labels, or without a head."""
    folder = str(Path(_FOLDER.name, "-".join([family, "classifier", *labels])))
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        tiny_encoder("roberta" if family == "roberta" else "bert")
    )
    settings = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
    if family == "deberta-v2":  # as in DeBERTa V3, with so few buckets that distances share them
        settings |= {"relative_attention": True, "position_buckets": 32, "share_att_key": True}
        settings |= {"pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}
    if labels:
        settings["id2label"] = dict(enumerate(labels))
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=400,
        intermediate_size=16,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.3,
        **settings,
    )
    kind = transformers.AutoModelForSequenceClassification if labels else transformers.AutoModel
    with torch.random.fork_rng():
        torch.manual_seed(0)
        kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
