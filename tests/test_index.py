"""The index: BM25, indexing again, and knowing that it is stale. Damage is in test_untrusted.py."""

import math
import os
import random
import shutil

import pytest

from qa_plugin import InputError
from qa_plugin.documents import building
from qa_plugin.documents.building import open_index
from qa_plugin.documents.postings import Postings
from qa_plugin.documents.sources import Watch
from tests.support import RELEASED

pytestmark = pytest.mark.classic


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "notes").mkdir()
    for name, year in ("bridge", 1932), ("library", 1901), ("tower", 1964):
        (folder / f"{name}.md").write_text(f"# The {name}\n\nIt opened in {year}.\n")
    return folder


@pytest.fixture
def read(monkeypatch):
    """The names of the files that were converted."""
    names, convert = [], building.passages_of
    monkeypatch.setattr(building, "passages_of", lambda *f: names.append(f[1]) or convert(*f))
    return names


def contents(index):
    passages = [index.passages[row] for row in range(len(index.passages))]
    return passages, index.postings.entries.tolist(), index.postings.lengths.tolist()


def files_found(index, question):
    return [index.passages[row].file for row, _ in index.search(question, 9)]


def watch(source):
    index = open_index(source)
    return Watch(index.paths, index.files)


def test_the_scores_are_bm25s():
    generator = random.Random(0)
    texts = [generator.choices("abcdefghij", k=generator.randrange(9)) for _ in range(40)]
    mean = sum(map(len, texts)) / 40

    def bm25(term, text):
        found, count = sum(term in other for other in texts), text.count(term)
        rarity = math.log(1 + (40 - found + 0.5) / (found + 0.5))
        return rarity * count / (count + 0.9 * (0.6 + 0.4 * len(text) / mean))

    expected = {row: sum(bm25(term, text) for term in "acz") for row, text in enumerate(texts)}
    postings = Postings.of(texts)
    assert dict(postings.best("acz", 99)) == pytest.approx({r: s for r, s in expected.items() if s})
    best = [score for _, score in postings.best("acz", 5)]
    assert best == pytest.approx(sorted(expected.values(), reverse=True)[:5])


def test_a_word_repeated_without_end_stays_in_its_own_passage():
    assert [row for row, _ in Postings.of([["a"] * 300, ["b"]]).best(["a"], 5)] == [0]


def test_indexing_again_reads_only_what_changed_and_equals_a_fresh_index(qa, notes, read, capsys):
    qa("index", "notes", "--output", "index")
    (notes / "bridge.md").unlink()
    (notes / "abbey.md").write_text("# A\n\nBells.\n\n# B\n\nMonks.")
    (notes / "library.md").write_text("# The library\n\nIt opened in 1902.\n")
    os.utime(notes / "tower.md", (0, 0))
    read.clear()
    qa("index", "notes", "--output", "index")
    assert read == ["notes/abbey.md", "notes/library.md"]
    assert "4 passages of 3 files in index (2 read, 1 unchanged)" in capsys.readouterr().out
    assert contents(open_index("index")) == contents(open_index("notes"))


def test_another_version_and_a_skipped_file_are_read_again(qa, notes, read, monkeypatch):
    (notes / "empty.txt").touch()
    qa("index", "notes", "--output", "index")
    qa("index", "notes", "--output", "index")
    assert read[4:] == ["notes/empty.txt"]
    monkeypatch.setattr(building, "VERSION", "next")
    qa("index", "notes", "--output", "index")
    assert len(read) == 9


def test_an_interrupted_run_leaves_the_old_index(qa, notes, monkeypatch):
    qa("index", "notes", "--output", "index")
    before = contents(open_index("index"))
    (notes / "tower.md").write_text("It fell.")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("zipfile.ZipFile.writestr", interrupt)
    with pytest.raises(KeyboardInterrupt):
        qa("index", "notes", "--output", "index")
    assert contents(open_index("index")) == before
    assert sorted(os.listdir("index")) == ["parts.zip", "qa_index.json"]


def test_what_is_skipped_is_listed_and_an_index_may_lie_in_its_folder(qa, notes, caplog):
    (notes / "package.json").write_text('{"name": "x"}')
    (notes / "bell\x1b[2J.png").write_bytes(b"\x89PNG")
    for _ in range(2):
        qa("index", "notes", "--output", "notes/index")
    assert "Skipped notes/package.json: it is JSON" in caplog.text
    assert "Skipped notes/index: it is a stored index" in caplog.text
    assert "Skipped notes/bell [2J.png" in "".join(caplog.messages)
    assert watch("notes/index").changed() == []


@pytest.mark.parametrize("source", ["index", "notes"])
def test_an_edited_added_or_removed_file_is_noticed(qa, notes, source):
    qa("index", "notes", "--output", "index")
    watching = watch(source)
    assert watching.changed() == []
    before = (notes / "tower.md").stat()
    (notes / "tower.md").write_text("# The tower\n\nIt opened in 1965.\n")
    os.utime(notes / "tower.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (notes / "bridge.md").rename(notes / "ford.md")
    assert watching.changed() == ["notes/bridge.md", "notes/ford.md", "notes/tower.md"]


def test_an_index_finds_its_documents_after_a_move_and_works_without_them(qa, notes, tmp_path):
    qa("index", "notes", "--output", "index")
    for name in ("index", "notes"):
        shutil.copytree(name, f"both/{name}", copy_function=shutil.copy)
    shutil.copytree("index", "alone/index")
    (notes / "tower.md").write_text("It fell.")
    assert watch("both/index").changed() == []
    assert watch("alone/index").changed() == ["notes/tower.md"]
    shutil.rmtree(notes)
    assert watch("alone/index").changed() == []
    assert files_found(open_index("alone/index"), "tower") == ["notes/tower.md"]


def test_an_index_that_left_its_folder_does_not_watch_its_new_one(qa, notes):
    qa("index", "notes", "--output", "notes/index")
    shutil.copytree("notes/index", "home/index")
    (notes.parent / "home/private.txt").write_text("Salaries")
    assert watch("home/index").changed() == []


def test_several_paths_or_texts(notes, tmp_path):
    shutil.copytree(notes, "old/notes")
    found = files_found(open_index([notes, "old/notes"]), "tower")
    assert found == ["notes/tower.md", "old/notes/tower.md"]
    assert files_found(open_index(["Bo rang.", "Al sang"]), "Who sang?") == ["text 1"]
    assert open_index({"a.md": "**Bo** rang"}).passages[0].text == "Bo rang"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "is empty"),
        ("missing", "missing: there is no such file"),
        (["my notes", "notes"], "my notes: there is no such file"),
        (["notes", RELEASED / "index"], "this is an index"),
        ([], "a list of paths or texts"),
        (3, "a list of paths or texts"),
        ({"a": None}, "the text 'a' is missing"),
        ({"a": " "}, "are empty"),
        ("empty.txt", "found no text\n  empty.txt: it holds no text"),
    ],
)
def test_a_bad_source_is_named(notes, source, message):
    (notes.parent / "empty.txt").touch()
    with pytest.raises(InputError, match=message):
        open_index(source)
