"""Which files of a folder are read, and why the others are not."""

import gzip
import json
import os
import sys
import zlib
from dataclasses import asdict

import pytest

from qa_plugin.core.errors import InputError
from qa_plugin.documents.converters import formats, isolation, parts
from qa_plugin.documents.folders import files_in
from qa_plugin.documents.passages import passages_of
from tests.documents import docx, in_process_fixture, pdf, read_fixture, source_of, texts  # noqa: F401
from tests.support import ROOT, run

pytestmark = pytest.mark.classic


def test_the_sample_folder_is_read_whole():
    files, skipped = files_in(ROOT / "fixtures/documents")
    passages = [passage for file in files for passage in passages_of(*file)]
    assert skipped == []
    assert source_of("45p a mile", passages) == "documents/handbook.md, line 30"
    assert source_of("£24", passages) == "documents/membership.html, line 10"
    assert source_of("Floor sander", passages) == "documents/tools.csv, line 5"
    assert source_of("systemctl", passages) == "documents/catalogue.rst, line 12"
    assert source_of("assembly point", passages) == "documents/safety.pdf, page 2"
    assert source_of("three hours", passages) == "documents/volunteering.docx"
    json.dumps([asdict(passage) for passage in passages])


def test_a_folder_is_walked_without_what_is_no_document(tmp_path):
    folder = tmp_path / "notes"
    names = "a.md LICENSE sub/b.pdf .git/c .env ~$d.docx venv/e.txt sub/node_modules/f.md"
    for name in [*names.split(), "py/pyvenv.cfg", "old/qa_index.json", "../outside.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    links = {"in": "a.md", "out": "../outside.txt", "secret": ".env", "loop": "loop", "up": "."}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    files, skipped = files_in(folder)
    assert files == [(folder / n, f"notes/{n}") for n in ("LICENSE", "a.md", "in", "sub/b.pdf")]
    assert {name.removeprefix("notes/"): reason for name, reason in skipped} == {
        "loop": "it is a link that leads nowhere",
        "old": "it is a stored index",
        "out": "it is a link that leads out of the folder",
        "pipe": "it is not an ordinary file, or may not be read",
        "py": "it holds installed packages",
        "secret": "it is a link to something hidden",
        "sub/node_modules": "it holds installed packages",
        "venv": "it holds installed packages",
    }
    assert files_in(folder / "a.md") == ([(folder / "a.md", "a.md")], [])
    with pytest.raises(InputError, match="no such file or folder"):
        files_in(folder / "missing")


_KEYS = f"/O <{'1' * 64}> /U <{'2' * 64}>"
_LOCKED = f"/ID [<00> <00>] /Encrypt <</Filter /Standard /V 1 /R 2 /P -4 {_KEYS}>>"
UNREADABLE = {
    "package.json": ('{\n"name": "app",\n"version": "1.0"\n}', "it is JSON, but not records"),
    "broken.jsonl": ('{"text": "a"}\n{"text": 1}\n', 'line 2: "text" must be text'),
    "latin.txt": ("Café".encode("latin-1"), "this is not UTF-8"),
    "wide.csv": ("a,b\n1,2\n".encode("utf-16"), "this is not UTF-8"),
    "quote.csv": ('a,b\n1,"2\n3,4\n', "line 2: not valid CSV"),
    "program": (bytes(range(256)), "it is not text"),
    "photo.JPG": (b"x", "it is a picture"),
    "old.doc": (b"x", "this format is not read"),
    "id_rsa": ("-----BEGIN OPENSSH PRIVATE KEY-----\nabc\n", "it is a private key"),
    "empty.md": ("", "it holds no text"),
    "cut.txt.gz": (gzip.compress(b"Some text.")[:-9], "cannot be read"),
    "huge.rst.gz": (gzip.compress(b"a " * 1_000_001), "too large: over 2 MB"),
    "deep.html": ("<div>" * 3000 + "Text.", "it is nested too deeply"),
    "scan.pdf": (pdf([]), "it has no text, only pictures"),
    "locked.pdf": (pdf([(700, "Secret.")], trailer=_LOCKED), "it is encrypted"),
    "fake.pdf": ("<html>Not found</html>", "it is damaged"),
    "fake.docx": ("Text.", "it is damaged"),
    "broken.docx": (docx("<w:p>"), "it cannot be converted"),
    "bomb.docx": (docx(" " * 20_000_000), "too large: its text unpacks"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_gives_its_reason(read, in_process, name):
    content, reason = UNREADABLE[name]
    with pytest.raises(InputError, match=f"^{reason}"):
        read(name, content)


def test_a_missing_converter_is_named(read, monkeypatch):
    monkeypatch.setattr(formats, "is_installed", lambda name: name != "markdown_it")
    with pytest.raises(InputError, match=r"pip install markdown-it-py$"):
        read("a.md", "Text.")


def test_records_are_limited(read, monkeypatch):
    monkeypatch.setattr("qa_plugin.documents.passages.MOST_PASSAGES", 2)
    with pytest.raises(InputError, match="over 2 passages"):
        read("a.jsonl", "\n".join(json.dumps({"text": text}) for text in "abc"))


def test_a_table_cannot_outgrow_the_limit_by_its_column_names(read, monkeypatch):
    monkeypatch.setattr(parts, "MOST_CHARACTERS", 5000)
    with pytest.raises(InputError, match="too large"):
        read("a.csv", f"{'name' * 100},b\n" + "1,2\n" * 20)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_a_pdf_that_unpacks_hugely_is_stopped(read, monkeypatch):
    small = pdf([(700, "Text.")])
    packed = zlib.compress(b"BT /Helvetica 11 Tf (a) Tj ET\n" * 1_000_000, 1)
    stream = b"<</Filter /FlateDecode /Length %d>>\nstream\n%b\n" % (len(packed), packed)
    huge = small[: small.index(b"<</Length")] + stream + small[small.index(b"endstream") :]
    monkeypatch.setattr(isolation, "MOST_MEGABYTES", 150)
    assert texts(read("small.pdf", small)) == ["Text."]
    with pytest.raises(InputError, match="over 150 MB of memory"):
        read("huge.pdf", huge)


def test_a_slow_conversion_is_stopped(read, monkeypatch):
    monkeypatch.setattr(isolation, "MOST_SECONDS", 0.001)
    with pytest.raises(InputError, match=r"takes over 0\.001 seconds"):
        read("a.pdf", pdf([(700, "Text.")]))


def test_plain_text_loads_no_converter():
    script = """
import sys
from qa_plugin.documents.passages import passages_of_text
assert passages_of_text("Text.", "a.txt")
assert not {"docutils", "mammoth", "markdown_it", "pypdfium2", "selectolax"} & {*sys.modules}
"""
    run(sys.executable, "-c", script)
