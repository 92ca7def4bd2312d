import json
import logging
import subprocess
import sys
import tarfile

import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.common import Params
from allennlp.common.util import find_open_port
from allennlp.data import Vocabulary
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from torch.testing import assert_close

from qa_plugin.core.errors import InputError
from qa_plugin.data.loader import QuestionLoader
from qa_plugin.data.readers import SquadReader
from qa_plugin.reading.sizes import batches_by_length
from qa_plugin.training.checkpointer import AtomicCheckpointer
from tests.support import (
    ALLENNLP,
    CONFIGS,
    DEV,
    MAIN_MODELS,
    ROOT,
    dev_examples,
    run,
    tiny_config,
    train,
)

RECOVERABLE = """{
  epochs:: 4, dropout:: 0.2, average_decay:: 0.9, validation_metric:: '-loss', precision:: 'auto',
  trainer+: { checkpointer+: { save_every_num_batches: 2 } },
}"""


def archived_weights(folder):
    with tarfile.open(folder / "model.tar.gz") as archive:
        return torch.load(archive.extractfile("weights.th"))


def test_ten_killed_runs_recover_to_the_weights_of_the_unbroken_run(tmp_path):
    run(
        sys.executable,
        "-m",
        "tests.kill_and_recover",
        tiny_config(tmp_path, "bidaf", RECOVERABLE),
        tmp_path,
    )
    for number in range(10):
        recovered = archived_weights(tmp_path / f"killed{number}")
        assert_close(recovered, archived_weights(tmp_path / "unbroken"), atol=0, rtol=0)


@pytest.mark.classic
@pytest.mark.parametrize("name", ["span_transformer", "bidaf_cloze"])
def test_a_checkpoint_cut_short_falls_back_to_the_one_before(tmp_path, name):
    folder = train(tmp_path, name, RECOVERABLE).parent
    expected, newest = archived_weights(folder), folder / "training_state_e4_b0.th"
    newest.write_bytes(newest.read_bytes()[:1000])
    (folder / "model.tar.gz").unlink()
    train_model_from_file(tmp_path / "tiny.jsonnet", folder, recover=True)
    assert_close(archived_weights(folder), expected, atol=0, rtol=0)
    assert (folder / "model_state_e4_b0.th.damaged").exists()


def test_pruning_batch_10_spares_batch_100(tmp_path):
    for batch in (10, 100):
        (tmp_path / f"model_state_e0_b{batch}.th").touch()
    AtomicCheckpointer(tmp_path)._remove_checkpoint(0, 10)
    assert [path.name for path in tmp_path.iterdir()] == ["model_state_e0_b100.th"]


@pytest.mark.classic
def test_reduce_on_plateau():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    params = Params({"type": "reduce_on_plateau", "mode": "max", "factor": 0.5, "patience": 0})
    scheduler = LearningRateScheduler.from_params(params, optimizer=optimizer)
    for metric in (1, 2, 2):
        scheduler.step(metric)
    assert optimizer.param_groups[0]["lr"] == 0.5


def test_training_writes_tensorboard_logs(archive_of):
    assert list(archive_of("bidaf").parent.glob("log/train/events.*"))


def questions_in(loader):
    return [example.example.id for batch in loader for example in batch["questions"].examples]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("pool", [None, 10])
def test_each_epoch_has_every_question_once_in_a_new_order(workers, pool):
    loader = QuestionLoader(
        SquadReader(), DEV, 4, True, num_workers=workers, max_instances_in_memory=pool
    )
    loader.index_with(Vocabulary())
    first, second = questions_in(loader), questions_in(loader)
    assert first != second
    assert sorted(first) == sorted(second) == sorted(example.id for example in dev_examples())
    if not workers:
        assert len(loader) == len(list(loader))


@pytest.mark.parametrize("pool", [None, 10])
def test_the_vocabulary_does_not_depend_on_workers(pool):
    loaders = (
        QuestionLoader(SquadReader(), DEV, 4, num_workers=workers, max_instances_in_memory=pool)
        for workers in (0, 3)
    )
    alone, shared = (
        Vocabulary.from_instances(each.iter_instances(), {"tokens": 2}) for each in loaders
    )
    assert alone.get_token_to_index_vocabulary() == shared.get_token_to_index_vocabulary()


def test_a_stream_is_shuffled_across_its_pools(monkeypatch):
    monkeypatch.setattr("qa_plugin.data.shuffling.BUFFER_SIZE", 16)
    loader = QuestionLoader(SquadReader(), DEV, 4, True, max_instances_in_memory=8)
    loader.index_with(Vocabulary())
    first, second = questions_in(loader), questions_in(loader)
    assert set(first[:8]) != set(second[:8])
    assert sorted(first) == sorted(example.id for example in dev_examples())


@pytest.mark.parametrize("key", ["train_data_path", "validation_data_path"])
def test_unlabelled_data_is_refused_before_training(tmp_path, key):
    with pytest.raises(InputError, match=r"questions\.jsonl: there are no gold answers"):
        train(tmp_path, "bidaf", f"{{ {key}: 'fixtures/questions.jsonl' }}")
    assert not list(tmp_path.glob("run/*.th"))


def test_the_length_filter_logs_what_it_drops(caplog):
    loader = QuestionLoader(SquadReader(), DEV, 4, max_answer_end=20)
    loader.index_with(Vocabulary())
    with caplog.at_level(logging.INFO):
        kept = len(questions_in(loader))
    assert 0 < kept < 42
    assert f"drops {42 - kept} of 42" in caplog.text


def test_a_book_is_batched_alone():
    assert list(batches_by_length([5, 200_000, 9, 5], 64)) == [[1], [2, 0, 3]]


def distributed_config(folder, name, knobs=""):
    """Seven questions in batches of three: one process has two batches, the other one."""
    part = json.dumps(str(CONFIGS / "lib/distributed.libsonnet"))
    mixin = f"""(import {part}) + {{
      batch_size:: 3, epochs:: 2, copy:: true, learning_rate:: 1e-2, {knobs}
      dataset_reader+: {{ max_instances: 7 }}, validation_data_loader+: {{ batch_size: 3 }},
    }}"""
    return tiny_config(folder, name, mixin)


def check_metrics_are_those_of_one_process(allennlp, folder):
    data = json.loads((folder / "config.json").read_text())["validation_data_path"]
    allennlp("evaluate", folder / "model.tar.gz", data, "--output-file", folder / "alone.json")
    alone, together = (json.loads((folder / f"{n}.json").read_text()) for n in ("alone", "metrics"))
    assert {key: together[f"best_validation_{key}"] for key in alone} == pytest.approx(
        alone, rel=1e-4
    )
    assert "finishing training early" not in "".join(p.read_text() for p in folder.glob("out*.log"))


@pytest.mark.parametrize("name", MAIN_MODELS)
def test_two_processes_count_every_question_once(allennlp, tmp_path, name):
    allennlp("train", distributed_config(tmp_path, name), "-s", tmp_path / "run")
    check_metrics_are_those_of_one_process(allennlp, tmp_path / "run")


def test_two_nodes_on_loopback_end_with_the_same_weights(allennlp, tmp_path):
    config = distributed_config(
        tmp_path, "bidaf", f"devices:: [-1], nodes:: 2, port:: {find_open_port()},"
    )
    first, second = (
        [ALLENNLP, "train", config, "-s", tmp_path / n, "--node-rank", n] for n in "01"
    )
    with subprocess.Popen(second, cwd=ROOT, stdout=subprocess.DEVNULL) as other:
        try:
            run(*first)
            assert other.wait(120) == 0
        finally:
            other.kill()
    assert_close(archived_weights(tmp_path / "0"), archived_weights(tmp_path / "1"))
    check_metrics_are_those_of_one_process(allennlp, tmp_path / "0")
