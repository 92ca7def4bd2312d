"""The files of an archive that was not made by training."""

import shutil
from pathlib import Path
from typing import Any

from allennlp.common.meta import META_NAME, Meta
from allennlp.data import Vocabulary

from qa_plugin.runtime.archives import Config, write_config
from qa_plugin.training.checkpointer import save_atomically


def write_model(folder: Path, config: Config, weights: dict[str, Any], vocab: Vocabulary) -> None:
    """`config` needs a `dataset_reader` and a `model`; what else `evaluate` reads is added."""
    loader = {"type": "qa_batches", "batch_size": 64}
    write_config(folder, {**config, "data_loader": loader, "evaluation": {"type": "qa_answers"}})
    save_atomically(weights, folder / "weights.th")
    shutil.rmtree(folder / "vocabulary", ignore_errors=True)  # or AllenNLP warns of it
    vocab.save_to_files(str(folder / "vocabulary"))
    Meta.new().to_file(folder / META_NAME)
