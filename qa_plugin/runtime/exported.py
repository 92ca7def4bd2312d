"""An exported archive's config, turned into an engine without torch or AllenNLP."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Optional

import numpy

from qa_plugin.core.errors import InputError, readable
from qa_plugin.core.files import numbered_lines
from qa_plugin.formats.cloze import cloze_entries
from qa_plugin.formats.entries import Format
from qa_plugin.formats.squad import squad_entries
from qa_plugin.formats.tab import tab_entries
from qa_plugin.reading.decoder import SpanDecoder
from qa_plugin.reading.engine import SpanEngine, VotingEngine
from qa_plugin.reading.rows import WordIds
from qa_plugin.reading.windows import (
    ENCODER_IN_ARCHIVE,
    MAX_QUESTION_TOKENS,
    EncoderRoom,
    MentionPlan,
    Plan,
    SlidingPlan,
)
from qa_plugin.runtime.archives import Config, member_folders, read_config, section
from qa_plugin.runtime.onnx import GRAPH_IN_ARCHIVE, OnnxScorer
from qa_plugin.runtime.options import LoadedModel
from qa_plugin.text import indexing
from qa_plugin.text.subwords import TOKENIZER_IN_ARCHIVE, SubwordTokenizer
from qa_plugin.text.tokenizer import ExampleTokenizer, TextTokenizer
from qa_plugin.text.words import WordTokenizer

Vocabulary = dict[str, int]
Indexer = Callable[[Sequence[str]], dict[str, Any]]

FORMATS: dict[str, Format] = {
    "qa_squad": squad_entries,
    "qa_tab": tab_entries,
    "qa_cnn_dailymail": cloze_entries,
}
PLANS = {"qa_sliding": SlidingPlan, "qa_mentions": MentionPlan}
DECODER_KEYS = {setting.name for setting in fields(SpanDecoder)}
# What `import` leaves of allennlp-models' BiDAF: all of a word's bytes, between our own marks.
_STOCK_BYTES = {"byte_encoding": "utf-8", "start_tokens": [259], "end_tokens": [260]}
_UNKNOWN_WORD = "@@UNKNOWN@@"


class NeedsTorch(Exception):
    """The config names a part that only AllenNLP can build."""


def load_exported(folder: Path, config: Config) -> LoadedModel:
    """Only the parts named in this module are ever built, so a config can run nothing else."""
    reader = section(config.get("validation_dataset_reader") or config["dataset_reader"])
    model, limit = section(config["model"]), reader.get("max_instances")
    if reader["type"] not in FORMATS or model["type"] not in ("qa_onnx", "qa_ensemble"):
        raise NeedsTorch
    if model["type"] == "qa_ensemble":
        folders = member_folders(folder, model["size"])
        members = [load_exported(own, read_config(own)).engine for own in folders]
        return LoadedModel(VotingEngine(members), FORMATS[reader["type"]], max_instances=limit)

    vocabulary = _vocabulary(folder)
    indexers = {
        name: section(own)
        for name, own in reader.get("token_indexers", {"tokens": "qa_word"}).items()
    }
    index_words = _IndexWords({name: _indexer(own, vocabulary) for name, own in indexers.items()})
    plan = _plan(section(model.get("windows") or "qa_sliding"))
    plan.room = encoder_room(folder, model.get("max_question_tokens", MAX_QUESTION_TOKENS))
    tokenizer = _tokenizer(section(reader.get("tokenizer") or "qa_spacy"), folder)
    tokenizer.pair_with(vocabulary)
    hides_names = any(own.get("type") == "qa_entity" for own in indexers.values())
    engine = SpanEngine(
        ExampleTokenizer(tokenizer, cloze=hides_names),
        index_words,
        plan,
        read_scorer(folder, int8=model["int8"]),
        _decoder(model),
    )
    return LoadedModel(engine, FORMATS[reader["type"]], max_instances=limit)


def read_scorer(folder: Path, *, int8: bool) -> OnnxScorer:
    with readable(GRAPH_IN_ARCHIVE):
        scorer = OnnxScorer((folder / GRAPH_IN_ARCHIVE).read_bytes(), int8=int8)
    scorer.session()  # now, so that a graph that cannot run is refused on loading
    return scorer


def encoder_room(folder: Path, max_question_tokens: int) -> Optional[EncoderRoom]:
    """None unless the archive is of a pretrained encoder."""
    if not (folder / ENCODER_IN_ARCHIVE).exists():
        return None
    return EncoderRoom.of(json.loads(_text(folder, ENCODER_IN_ARCHIVE)), max_question_tokens)


def _decoder(model: Config) -> SpanDecoder:
    others = {"type", "int8", "windows", "precision", "loss_per_answer", "max_question_tokens"}
    if unknown := model.keys() - DECODER_KEYS - others:
        raise InputError(f"an exported model has no setting {min(unknown)!r}")
    return SpanDecoder(**{key: model[key] for key in DECODER_KEYS & model.keys()})


def _plan(config: Config) -> Plan:
    if config["type"] not in PLANS:
        raise NeedsTorch
    not_for_us = "type", "excerpt", "max_training_windows"
    return PLANS[config["type"]](**{k: v for k, v in config.items() if k not in not_for_us})


def _tokenizer(config: Config, folder: Path) -> TextTokenizer:
    kind = config.pop("type", None)
    if kind == "qa_pretrained":
        return SubwordTokenizer(_text(folder, TOKENIZER_IN_ARCHIVE))
    if kind == "qa_spacy":
        return WordTokenizer(**config)
    if kind != "qa_bpe":
        raise NeedsTorch
    from qa_plugin.text import bpe  # subword-nmt is slow to import

    merges = None
    if codes := config.pop("codes", None):
        if (folder / bpe.CODES_IN_ARCHIVE).exists():
            codes = folder / bpe.CODES_IN_ARCHIVE
        elif not Path(codes).is_file():
            raise NeedsTorch  # whose half decides whether it may be fetched
        merges = bpe.checked_merges(numbered_lines(codes), str(codes))
    return bpe.BpeTokenizer(merges, **config)


def _vocabulary(folder: Path) -> Vocabulary:
    """AllenNLP writes one word a line, and keeps id 0 for padding."""
    if not (folder / "vocabulary/tokens.txt").exists():
        return {}
    words = _text(folder, "vocabulary/tokens.txt").removesuffix("\n").split("\n")
    return dict(zip(words, range(1, len(words) + 1), strict=True))


def _text(folder: Path, name: str) -> str:
    with readable(name):
        return (folder / name).read_text(encoding="utf-8")


def _indexer(config: Config, vocabulary: Vocabulary) -> Indexer:
    kind, settings = config.get("type", "single_id"), config.keys() - {"type"}
    lowercase = config.get("lowercase_tokens", False)
    if settings <= {"lowercase_tokens"} and (
        kind == "qa_word" or (kind == "single_id" and lowercase)
    ):
        return partial(_word_ids, vocabulary, lowercase)
    if kind == "qa_bytes":
        return partial(_byte_ids, config.get("max_bytes", indexing.MAX_BYTES))
    if kind == "characters" and config.get("character_tokenizer") == _STOCK_BYTES:
        return partial(_all_byte_ids, config.get("min_padding_length", 0))
    if kind in ("qa_entity", "qa_subword"):
        return _entity_ids if kind == "qa_entity" else _subword_ids
    raise NeedsTorch


def _word_ids(vocabulary: Vocabulary, lowercase: bool, words: Sequence[str]) -> dict[str, Any]:
    spelled, unknown = list(map(indexing.spelling, words)), vocabulary[_UNKNOWN_WORD]
    return {"tokens": indexing.word_ids(spelled, vocabulary, unknown, lowercase=lowercase)}


def _byte_ids(max_bytes: int, words: Sequence[str]) -> dict[str, Any]:
    return {"token_characters": indexing.byte_ids(list(map(indexing.spelling, words)), max_bytes)}


def _all_byte_ids(least: int, words: Sequence[str]) -> dict[str, Any]:
    return _byte_ids(max(least, *(len(word.encode()) for word in words)), words)


def _entity_ids(words: Sequence[str]) -> dict[str, Any]:
    return {"entities": list(map(indexing.entity_id, words))}


def _subword_ids(words: Sequence[str]) -> dict[str, Any]:
    return {"ids": indexing.subword_ids(words)}


class _IndexWords:
    def __init__(self, indexers: dict[str, Indexer]) -> None:
        self._indexers = indexers

    def __call__(self, words: Sequence[str]) -> WordIds:
        return {
            name: {key: numpy.asarray(ids, numpy.int64)[None] for key, ids in own(words).items()}
            for name, own in self._indexers.items()
        }
