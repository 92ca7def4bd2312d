import csv
import re
import shutil

import pytest
import torch

import qa_plugin
from qa_plugin import InputError
from qa_plugin.archives.quantising import WEIGHT_LEVELS
from qa_plugin.archives.restoring import restore
from qa_plugin.archives.trainable import Trainable
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.types import Answer
from qa_plugin.runtime.archives import opened, read_config
from qa_plugin.runtime.options import LoadOptions
from qa_plugin.training.finetuning import split
from tests.encoders import tiny_encoder
from tests.support import DEV, RELEASED, example


def sheet(path, numbers, answer="crate {n} on the quay"):
    """The answers are longer than SQuAD's labellers would have made them."""
    rows = [
        [f"Where is box {n}?", f"Box {n} is in crate {n} on the quay.", answer.format(n=n)]
        for n in numbers
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["question", "context", "answer"], *rows])
    return path


def scores_in(output):
    return list(map(float, re.findall(r"^\w+: .*? ([\d.]+) F1", output, re.MULTILINE)))


def test_the_default_reader_learns_a_spreadsheet_and_still_abstains(qa, tmp_path, capsys):
    data, tuned = sheet(tmp_path / "a.csv", range(20), "the quay"), tmp_path / "tuned.tar.gz"
    qa("finetune", DEFAULT_ARCHIVE, data, "--output", tuned, "--learning-rate", 1e-4, "--epochs", 3)
    before, after = scores_in(capsys.readouterr().out)
    assert before < 70 and after == 100
    with opened(tuned) as folder:
        assert read_config(folder)["model"]["int8"]
    assert tuned.stat().st_size < 1.2 * DEFAULT_ARCHIVE.stat().st_size
    ask = qa_plugin.load(tuned)
    assert ask("Where is box 77?", "Box 77 is in crate 77 on the quay.")["answer"] == "the quay"
    assert ask("Where is box 77?", "Otters eat fish, and sleep in holts.")["answer"] == ""


def test_weights_that_got_worse_are_not_kept(qa, tmp_path, capsys):
    held_out, tuned = sheet(tmp_path / "dev.csv", range(5), "Box {n}"), tmp_path / "tuned.tar.gz"
    first = tmp_path / "first.tar.gz"
    quickly = "--epochs", 6, "--learning-rate", 0.02
    qa(
        "finetune",
        tiny_encoder(),
        sheet(tmp_path / "a.csv", range(30), "Box {n}"),
        "--output",
        first,
        *quickly,
    )
    other = sheet(tmp_path / "b.csv", range(30), "the quay")
    qa("finetune", first, other, "--validation", held_out, "--output", tuned, *quickly)
    *_, before, after = scores_in(shown := capsys.readouterr().out)
    assert after < before and "with the old weights" in shown
    with opened(first) as old, opened(tuned) as new:
        assert (old / "weights.th").read_bytes() == (new / "weights.th").read_bytes()


@pytest.mark.parametrize("name, options", [("bidaf.tar.gz", []), ("imported.tar.gz", ["--int8"])])
def test_an_export_gives_back_its_weights(qa, tmp_path, name, options):
    qa("export", RELEASED / name, "--output", tmp_path / "exported.tar.gz", *options)
    weights = []
    for archive in (RELEASED / name, tmp_path / "exported.tar.gz"):
        (folder := tmp_path / f"of {archive.name}").mkdir()
        weights.append(Trainable.open(str(archive), folder, LoadOptions()).model.state_dict())
    original, restored = weights
    assert original.keys() == restored.keys()
    for key, weight in original.items():
        lost = 0.01 * weight.abs().max() if options else 0
        assert torch.allclose(weight.float(), restored[key].float(), rtol=0, atol=float(lost)), key


@pytest.mark.classic
def test_a_model_of_words_goes_on_from_its_weights(qa, tmp_path, capsys):
    base, tuned = shutil.copy(RELEASED / "bidaf.tar.gz", tmp_path), tmp_path / "tuned.tar.gz"
    qa("finetune", base, DEV, "--validation", DEV, "--output", tuned, "--learning-rate", 0.01)
    before, after = scores_in(capsys.readouterr().out)
    assert after > before
    (tmp_path / "bidaf.tar.gz").unlink()
    qa("evaluate", tuned, DEV, "-o", '{"dataset_reader.max_instances": null}')
    assert float(re.search(r'"f1": ([\d.]+)', capsys.readouterr().out)[1]) == pytest.approx(
        after / 100, abs=0.001
    )


def test_held_out_questions_are_of_other_passages_where_there_are_several():
    for passages in (1, 25):
        asked = [
            example(f"Who {n}?", f"Text {n % passages}", gold=(Answer("Text"),)) for n in range(100)
        ]
        training, held_out = split(asked)
        assert sorted(map(asked.index, training + held_out)) == list(range(100))
        assert 15 <= len(held_out) <= 22
        shared = {each.passages for each in training} & {each.passages for each in held_out}
        assert bool(shared) == (passages == 1)


@pytest.mark.parametrize(
    "model, rows, message",
    [
        ("imported.tar.gz", 4, "a.csv: it has 4 questions; at least 10"),
        ("seq2seq.tar.gz", 20, "only one extractive model"),
        ("exported_bidaf.tar.gz", 20, "give the archive that it was made from"),
    ],
)
def test_what_cannot_be_tuned_is_refused_and_nothing_is_written(qa, tmp_path, model, rows, message):
    data = sheet(tmp_path / "a.csv", range(rows))
    with pytest.raises(InputError, match=message):
        qa("finetune", RELEASED / model, data, "--output", tmp_path / "tuned.tar.gz")
    assert list(tmp_path.iterdir()) == [data]


def test_a_move_of_less_than_half_a_step_survives_being_stored_in_int8(qa, tmp_path):
    qa("import", tiny_encoder(), "--int8", "--output", tmp_path / "first.tar.gz")
    (first := tmp_path / "first").mkdir()
    trained = Trainable.open(str(tmp_path / "first.tar.gz"), first, LoadOptions())
    matrices = {
        n: w for n, w in trained.model.state_dict().items() if ".layer." in n and w.ndim == 2
    }
    before = {name: weight.clone() for name, weight in matrices.items()}
    steps = {name: w.abs().amax(1, keepdim=True) / WEIGHT_LEVELS for name, w in before.items()}
    for name, weight in matrices.items():
        weight += 0.3 * steps[name] * (weight.abs() < (WEIGHT_LEVELS - 1) * steps[name])
    trained.store()
    restore(first)
    after = torch.load(first / "weights.th")
    moved = torch.cat([((after[n] - before[n]) / steps[n]).flatten() for n in before])
    assert 0.2 < moved.mean() < 0.36
