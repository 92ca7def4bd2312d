import json
import os
import shutil
import sys
import tarfile
from collections import Counter

import numpy
import pytest
import spacy
import torch
from allennlp.data import Vocabulary
from allennlp.models import load_archive
from spacy.vectors import Vectors

from qa_plugin.core.errors import InputError
from qa_plugin.nn.embed.vectors import FixedVectors
from qa_plugin.reading.rows import Row
from qa_plugin.reading.windows import Window
from tests.encoders import tiny_encoder
from tests.support import (
    DEV,
    MAIN_MODELS,
    batch_of,
    dev_inputs,
    example,
    predictor_of,
    run,
    train,
)

VECTORS = {"the": [1, 2], "number": [3, 4], "bridge": [5, 6], "yak": [7, 8]}


def glove(path):
    path.write_text("".join(f"{word} {a} {b}\n" for word, (a, b) in VECTORS.items()))


def pipeline(path):
    nlp = spacy.blank("en")
    nlp.vocab.vectors = Vectors(data=numpy.array(list(VECTORS.values())[::-1], "float32"))
    for rank, word in enumerate(VECTORS):
        nlp.vocab.vectors.add(nlp.vocab.strings.add(word), row=3 - rank)
    nlp.to_disk(path)


@pytest.mark.parametrize(("write", "name"), [(glove, "vectors.txt"), (pipeline, "pipeline")])
def test_an_archive_keeps_vectors_of_common_words_that_training_never_saw(tmp_path, write, name):
    write(tmp_path / name)
    only_two = "{ model+: { embedder+: { token_embedders+: { words+: { common_words: 2 } } } } }"
    archive = train(
        tmp_path, "bidaf", f"{{ vectors:: '{tmp_path / name}', word_dim:: 2 }} + {only_two}"
    )
    (tmp_path / name).rename(tmp_path / "gone")
    loaded = load_archive(str(archive))
    batch = batch_of([example("Who?", "The Number Bridge yak")], loaded.dataset_reader)
    rows = batch.rows([Row(0, Window(0, 4, 0, 4))], loaded.model.vocab, loaded.model.device)
    vectors = loaded.model.embedder.token_embedder_words(**rows.words["words"])[0]
    assert vectors[rows.passage.slots[0, :4]].tolist() == [[1, 2], [3, 4], [5, 6], [0, 0]]


def test_vectors_extend_a_vocabulary_only_once(tmp_path):
    """A recovered distributed run builds its model on the vocabulary that it saved."""
    (tmp_path / "vectors.txt").write_text("Oslo 1\noslo 2\n")
    vocab = Vocabulary()
    first, second = (FixedVectors(vocab, 1, str(tmp_path / "vectors.txt"), 1) for _ in range(2))
    assert torch.equal(first.vectors, second.vectors)
    with pytest.raises(InputError, match="en_core_web_none: cannot be read"):
        FixedVectors(vocab, 1, "en_core_web_none")


def test_vectors_of_another_width_are_refused(tmp_path):
    glove(tmp_path / "vectors.txt")
    for width in (1, 3):
        with pytest.raises(InputError, match=f"line 1: .* 2 numbers, but embedding_dim is {width}"):
            FixedVectors(Vocabulary(), width, str(tmp_path / "vectors.txt"))


def test_an_ensemble_of_different_kinds_votes_by_text(allennlp, archive_of, tmp_path):
    members = [
        archive_of("bidaf"),
        *(archive_of(n, "{ copy:: true, epochs:: 3 }") for n in MAIN_MODELS),
    ]
    members.append(members[0])
    archive = tmp_path / "all.tar.gz"
    allennlp("ensemble", *members, "--output", archive)
    ballots = zip(*(predictor_of(m).predict_batch_json(dev_inputs()) for m in members), strict=True)
    results = predictor_of(archive, {"model.precision": "fp32"}).predict_batch_json(dev_inputs())
    for result, ballot in zip(results, ballots, strict=True):
        votes = Counter()
        for vote in ballot:
            votes[vote["answer"]] += vote["score"] / len(members)
        assert {a["answer"]: a["score"] for a in result["answers"]} == pytest.approx(
            votes, rel=1e-3
        )
        assert result["answer"] == votes.most_common(1)[0][0]
    allennlp("evaluate", archive, DEV, "--output-file", tmp_path / "metrics.json")
    assert json.loads((tmp_path / "metrics.json").read_text()).keys() == {"em", "f1"}


PREDICT_OFFLINE = """
import json, socket, sys
def refuse(*args): raise AssertionError("the network was used")
socket.socket.connect = refuse
import qa_plugin
from allennlp.predictors import Predictor
inputs = json.load(sys.stdin)
load = lambda path: Predictor.from_path(path, import_plugins=False)
print(json.dumps([load(path).predict_batch_json(inputs) for path in sys.argv[1:]]))
"""


def test_each_kind_of_archive_stands_alone(allennlp, tmp_path):
    source, elsewhere, home = (tmp_path / name for name in ("source", "elsewhere", "home"))
    for folder in (source, elsewhere, home):
        folder.mkdir()
    glove(source / "vectors.txt")
    allennlp("convert", DEV, source / "dev.txt", "--codes", source / "codes", "--learn", 50)
    mixin = f"{{ vectors:: '{source}/vectors.txt', word_dim:: 2, codes:: '{source}/codes' }}"
    mixin += f" + {{ encoder:: '{shutil.copytree(tiny_encoder(), source / 'encoder')}' }}"
    names = [*MAIN_MODELS, "bidaf_cloze", "pretrained_transformer"]
    archives = [train(source / name, name, mixin) for name in names]
    allennlp("import", source / "encoder", "--output", source / "imported.tar.gz")
    archives.append(source / "imported.tar.gz")
    allennlp("export", archives[-1], "--output", source / "exported.tar.gz")
    archives.append(source / "exported.tar.gz")
    allennlp("ensemble", *archives, "--output", source / "ensemble.tar.gz")
    archives.append(source / "ensemble.tar.gz")

    inputs = dev_inputs()[:3]
    expected = [predictor_of(archive).predict_batch_json(inputs) for archive in archives]
    assert all("answer" in result for results in expected for result in results)
    moved = [shutil.move(a, elsewhere / f"{number}.tar.gz") for number, a in enumerate(archives)]
    shutil.rmtree(source)
    options = {
        "cwd": elsewhere,
        "env": {**os.environ, "HOME": str(home)},
        "input": json.dumps(inputs),
    }
    assert (
        json.loads(run(sys.executable, "-c", PREDICT_OFFLINE, *moved, **options).stdout) == expected
    )


@pytest.mark.classic
@pytest.mark.parametrize("kind", ["parent", "absolute", "link"])
def test_a_member_that_points_outside_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    outside = tmp_path / "outside"
    member = tarfile.TarInfo(
        {"parent": "../outside", "absolute": str(outside), "link": "link"}[kind]
    )
    if kind == "link":
        member.type, member.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
        archive.addfile(member)
    with pytest.raises(InputError, match="outside its folder"):
        load_archive(str(tmp_path / "model.tar.gz"))
    assert not outside.exists()


@pytest.mark.classic
def test_code_in_the_weights_is_refused(archive_of, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": MakesFolder()}, tmp_path / "weights.th")
    with pytest.raises(InputError, match="besides tensors"):
        load_archive(str(archive_of("bidaf")), weights_file=str(tmp_path / "weights.th"))
    assert not (tmp_path / "ran").exists()
