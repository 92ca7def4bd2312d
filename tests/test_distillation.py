import json
import shutil
from copy import deepcopy

import numpy
import pytest
import torch

import qa_plugin
from qa_plugin import InputError
from qa_plugin.archives.from_archive import FromArchive
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.types import Answer
from qa_plugin.data.augmenting import some_retyped, with_distractors, with_unrelated
from qa_plugin.data.readers import SquadReader
from qa_plugin.data.teacher import Teacher, teacher_logits
from qa_plugin.nn.decode.span_loss import teacher_losses
from qa_plugin.nn.encode.narrowing import blocks_of
from qa_plugin.runtime.archives import opened
from qa_plugin.training.pruning import Curvature, Surgeon, measure
from tests.encoders import tiny_encoder
from tests.support import DEV, RELEASED, batch_of, dev_examples, example, train, untrained

QUICK_TEACHER = RELEASED / "exported_imported.tar.gz"


def test_a_teacher_of_pieces_and_a_student_of_words_meet_at_characters(tmp_path):
    text = "Bo slept.  Ida   Featherstonehaugh rang the bell."
    asked = example("Who rang the bell?", text, gold=(Answer("Ida Featherstonehaugh"),))
    (taught,) = Teacher(str(DEFAULT_ARCHIVE), tmp_path / "cache").teach([asked])
    tokenized = SquadReader().tokenize(taught)
    start, end = teacher_logits(tokenized, len(tokenized)).argmax(1)
    assert (tokenized.words()[start], tokenized.words()[end]) == ("Ida", "Featherstonehaugh")


def test_labels_are_computed_once_for_each_teacher_and_survive_a_cut_file(tmp_path, monkeypatch):
    teacher, cache, asked = tmp_path / "teacher.tar.gz", tmp_path / "cache", dev_examples()[:4]
    shutil.copy(QUICK_TEACHER, teacher)

    def labels(some):
        return [each.soft_labels for each in Teacher(str(teacher), cache).teach(some)]

    first = labels(asked[:2])
    cache.write_text(cache.read_text() + '\n{"cut": [[[0, ')
    everything = labels(asked)
    monkeypatch.setattr(Teacher, "_load", lambda _: pytest.fail("it was loaded"))
    assert labels(asked) == everything and everything[:2] == first
    shutil.copy(RELEASED / "exported_bidaf.tar.gz", teacher)
    with pytest.raises(pytest.fail.Exception):
        labels(asked)


def test_a_cache_is_never_added_to_another_file(tmp_path):
    (mine := tmp_path / "mine.jsonl").write_text('{"question": "Who?"}\n')
    with pytest.raises(InputError, match="is no teacher's cache"):
        list(Teacher(str(QUICK_TEACHER), mine).teach(dev_examples()[:1]))
    assert mine.read_text() == '{"question": "Who?"}\n'


def test_the_loss_is_torchs_divergence_over_the_tokens_that_were_read():
    logits, null, teacher = torch.randn(2, 5, 2), torch.randn(2, 2), torch.randn(2, 2, 6)
    mask = torch.tensor([[True, False, True, True, False]] * 2)
    teacher[1] = -numpy.inf
    losses, taught = teacher_losses(logits, mask, null, teacher, 3.0)
    student = torch.cat([logits[0, [0, 2, 3]], null[:1]]).T
    expected = torch.nn.functional.kl_div(
        (student / 3).log_softmax(1), (teacher[0][:, [0, 2, 3, 5]] / 3).softmax(1), reduction="sum"
    )
    assert losses.tolist() == pytest.approx([9 * expected.item(), 0])
    assert taught.tolist() == [True, False]


def test_a_student_follows_its_teacher_and_its_archive_needs_none(tmp_path, qa):
    text, question = "Ida rang the bell while Bo slept.", "Who rang the bell?"
    data, cache = tmp_path / "mislabelled.jsonl", tmp_path / "cache"
    data.write_text(
        (json.dumps({"question": question, "passage": text, "answers": ["slept"]}) + "\n") * 4
    )
    mixin = f"""{{
      train_data_path: '{data}', validation_data_path: null, teacher_cache:: '{cache}',
      validation_data_loader:: null, data_loader+: {{ teacher+: {{ weight: 1 }} }},
      trainer+: {{ num_epochs: 25, checkpointer: null, optimizer+: {{ lr: 0.03 }} }},
    }}"""
    student = train(tmp_path, "distillation", mixin)
    assert qa_plugin.load(student)(question, text)["answer"] == "Ida"
    cache.unlink()
    qa("evaluate", student, data)
    assert not cache.exists()


def test_augmentations_come_in_their_shares_and_keep_the_labels_true():
    plain = [
        example(
            f"Who is the Keeper of Gate {n}?",
            f"Name{n}x keeps gate {n}.",
            gold=(Answer(f"Name{n}x"),),
        )
        for n in range(1200)
    ]
    assert sum(len(each.passages) - 1 for each in with_distractors(plain, 0.25)) == 300
    added = [each for each in with_unrelated(plain, 0.1) if not each.gold]
    assert 70 < len(added) < 130
    assert all(
        each.question.split()[-1][:-1] + "." not in each.passages[0].text.split() for each in added
    )
    forms = [each.question.rpartition(" ")[0] for each in some_retyped(plain, 0.4)]
    shares = {form: forms.count(form) / len(forms) for form in set(forms)}
    expected = {
        "Who is the Keeper of Gate": 0.6,
        "who is the keeper of gate": 0.3,
        "who keeper gate": 0.1,
    }
    assert shares == pytest.approx(expected, abs=0.04)


@torch.no_grad()
def test_the_surgeon_cuts_a_unit_that_others_imply_and_refits_by_least_squares(tmp_path):
    block = blocks_of(untrained(tmp_path, "pretrained_transformer")[0].encoder)[1]
    units = torch.randn(4000, block.width)
    units[:, 5] = units[:, :3].sum(1) * 0.4 + 0.5
    before, curvature = block.output(units), Curvature(block)
    curvature.add(units, torch.nn.functional.normalize(torch.randn_like(before)))
    surgeon = Surgeon(block, curvature)
    surgeon.make_cut()
    surgeon.finish()
    assert (~surgeon.alive).nonzero().item() in (0, 1, 2, 5)
    assert (block.output(units[:, surgeon.alive]) - before).std() < 0.03 * before.std()


def test_a_cut_head_is_a_silenced_one(tmp_path):
    model, reader = untrained(tmp_path, "pretrained_transformer")
    model.precision, asked = "fp32", batch_of(dev_examples()[:3], reader)
    assert all(each.inputs.trace() > 0 for each in measure(model, [asked]))
    silenced = deepcopy(model)
    blocks_of(silenced.encoder)[0].output.weight.data[:, :8] = 0
    blocks_of(model.encoder)[0].keep(torch.arange(8, 16))
    for ours, theirs in zip(
        *(m.engine(reader).logits(asked.examples) for m in (model, silenced)), strict=True
    ):
        assert numpy.allclose(ours.tokens, theirs.tokens, atol=1e-4)


def test_a_pruned_archive_is_the_student_of_the_shipped_recipe(tmp_path, qa):
    encoder, pruned = tiny_encoder("roberta"), tmp_path / "pruned.tar.gz"
    qa("prune", encoder, DEV, "--keep", 0.5, "--output", pruned)
    with opened(pruned) as folder:
        attention, feed_forward = json.loads((folder / "encoder.json").read_text())["widths"]
    assert 0.4 < (4 * attention + 2 * feed_forward) / (4 * 16 + 2 * 16) <= 0.5
    mixin = f"""{{ encoder:: '{encoder}', student:: '{pruned}', teacher:: '{QUICK_TEACHER}',
      teacher_cache:: '{tmp_path / "cache"}', train_data_path: '{DEV}' }}"""
    ask = qa_plugin.load(train(tmp_path, "squad/reader", mixin), no_answer=False)
    assert ask.pipeline.engine.plan.skim and ask("Who rang?", "Bo rang.")["answer"]
    with pytest.raises(InputError, match="not laid out as BERT's"):
        qa("prune", tiny_encoder("distilbert"), DEV, "--output", tmp_path / "other.tar.gz")


def test_settings_cannot_reach_into_the_archive_past_its_checks():
    with pytest.raises(InputError, match="whole keys"):
        FromArchive.from_archive(str(RELEASED / "bidaf.tar.gz"), settings={"a.model_name": "x/y"})
