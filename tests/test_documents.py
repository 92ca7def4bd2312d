import csv
import gzip
import io
import json
import os
import sys
import zipfile
import zlib
from dataclasses import asdict

import pytest

from qa_plugin.core.errors import InputError
from qa_plugin.documents.converters import formats, isolation, parts
from qa_plugin.documents.cutting import LONGEST_BLOCK
from qa_plugin.documents.folders import files_in
from qa_plugin.documents.passages import passages_of, passages_of_text
from tests.support import DEV, ROOT, run

pytestmark = pytest.mark.classic

BOLD = "Helvetica-Bold"


@pytest.fixture
def read(tmp_path):
    def passages(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return passages_of(tmp_path / name, name)

    return passages


@pytest.fixture
def in_process(monkeypatch):
    """Spares the start of a process for each PDF and Word file."""
    monkeypatch.setattr(formats, "converted_apart", isolation.converted)


def blocks(passages):
    return [(b.kind, p.text[b.start : b.end]) for p in passages for b in p.blocks]


def texts(passages):
    return [text for _, text in blocks(passages)]


def source_of(word, passages):
    (source,) = [p.source_at(p.text.index(word)) for p in passages if word in p.text]
    return source


def pdf(*pages, trailer=""):
    """Each page is a list of (height, text), or of (height, text, font, size)."""
    faces = "Helvetica", "Helvetica-Bold", "Courier"
    fonts = "".join(
        f"/{face} <</Type /Font /Subtype /Type1 /BaseFont /{face} /Encoding /WinAnsiEncoding>>"
        for face in faces
    )

    def shown(height, text, font="Helvetica", size=11):
        return f"BT /{font} {size} Tf 72 {height} Td <{text.encode('cp1252').hex()}> Tj ET\n"

    kids = " ".join(f"{3 + 2 * i} 0 R" for i in range(len(pages)))
    objects = [
        "<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842]>>",
    ]
    for lines in pages:
        stream = "".join(shown(*line) for line in lines)
        contents = f"/Contents {len(objects) + 2} 0 R /Resources <</Font <<{fonts}>>>>"
        objects.append(f"<</Type /Page /Parent 2 0 R {contents}>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}endstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"<</Size {len(objects) + 1} /Root 1 0 R {trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}{table}trailer\n{end}".encode()


def docx(*body):
    def xml(root, content):
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        return f'<w:{root} xmlns:w="{space}">{content}</w:{root}>'

    def relation(kind, target):
        schemas = "http://schemas.openxmlformats.org"
        return (
            f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{schemas}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            "</Relationships>"
        )

    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name}"><w:name w:val="{name}"/></w:style>'
        for name in ("Title", "heading 1", "List Bullet", "toc 1")
    )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("_rels/.rels", relation("officeDocument", "word/document.xml"))
        file.writestr("word/_rels/document.xml.rels", relation("styles", "styles.xml"))
        file.writestr("word/document.xml", xml("document", f"<w:body>{''.join(body)}</w:body>"))
        file.writestr("word/styles.xml", xml("styles", styles))
    return packed.getvalue()


def paragraph(text, style=None):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}<w:r><w:t>{text}</w:t></w:r></w:p>"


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


MARKDOWN = """\
---
title: The flat
layout: page
floor: third
---
## Heating

Call **Hartley Heating**, run `boiler
reset` or see [Zen
Internet](https://example.org/zen "a
title") &amp; _Seagull_.[^1] It is on the {{ page.floor }} floor.
<!-- hidden -->

### Bins {#bins}
- [paper]({% link bins.md %})
- glass
  - green

| Bin | Day |
|-----|-----|
| Blue | Monday |

```sh
echo <a> {{ b }}
  done
```

[^1]: A footnote.
"""


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_markdown_is_its_visible_text(read, start, newline):
    passages = read("a.md", start + MARKDOWN.replace("\n", newline))
    assert blocks(passages) == [
        ("row", "floor: third"),
        (
            "paragraph",
            "Call Hartley Heating, run boiler reset or see Zen Internet & Seagull. "
            "It is on the third floor.",
        ),
        ("item", "paper"),
        ("item", "glass"),
        ("item", "green"),
        ("row", "Bin: Blue; Day: Monday"),
        ("code", "echo <a> {{ b }}\n  done"),
        ("paragraph", "A footnote."),
    ]
    assert [p.headings for p in passages] == [(), ("Heating",), ("Heating", "Bins")]
    assert {p.title for p in passages} == {"The flat"}
    lines = {"Hartley": 8, "Zen": 9, "Internet": 10, "Seagull": 11, "green": 17, "done": 25}
    assert {word: source_of(word, passages) for word in lines} == {
        word: f"a.md, line {line}" for word, line in lines.items()
    }


@pytest.mark.parametrize(
    "name, start", [("a.txt", ""), ("a.md", ""), ("a.rst", ""), ("a.html", "<p\nclass=a>")]
)
def test_every_word_of_a_long_paragraph_knows_its_line(read, name, start):
    numbers = range(1 + start.count("\n"), 100)
    passages = read(name, start + "".join(f"here is the word w{n}x of a text.\n" for n in numbers))
    assert len(passages) > 3
    assert [source_of(f"w{n}x", passages) for n in numbers] == [
        f"{name}, line {n}" for n in numbers
    ]


def test_a_placeholder_in_markdown_is_no_tag(read):
    text = "Give a <title> in <b>bold</b>.\n\nThen stop."
    assert texts(read("a.md", text)) == ["Give a <title> in bold.", "Then stop."]


def test_html_is_its_visible_text(read):
    menu = "".join(f"<li><a href='/{n}'>Page {n}</a>" for n in range(5))
    contents = menu.replace("'/", "'#")
    passages = read(
        "a.html",
        f"""<title>Ferry - Island Wiki</title><style>p {{}}</style><nav>Home</nav><ul>{menu}</ul>
        <main><h1>Ferry</h1><ol>{contents}</ol>
        <h2>Times<span>[<a href="/edit">edit</a>]</span><a href="#times">¶</a></h2>
        <p>It sails<sup><a href="#n1">[1]</a></sup> <i>hour</i>ly<span hidden> never</span>
        for 10<sup>2</sup> days, if 1 < 2.<script>var a;</script>
        <p>Quay Road<br>Saltmarsh<p><b>Fares</b>
        <dl><dt>Adult<dd><p>£3</dl></main>""",
    )
    assert texts(passages) == [
        "It sails hourly for 10^2 days, if 1 < 2.",
        "Quay Road",
        "Saltmarsh",
        "Adult: £3",
    ]
    assert [(p.title, *p.headings) for p in passages] == [
        ("Ferry", "Times"),
        ("Ferry", "Times", "Fares"),
    ]


@pytest.mark.parametrize(
    "rows, expected",
    [
        (
            "<tr><th rowspan=2>Day<th colspan=2>Fare<tr><th>adult<th>child"
            "<tr><td>Mon<td rowspan=2>3<td>1<tr><td>Tue<td>2<tr><td>Wed<td><td>0",
            [
                "Day: Mon; Fare adult: 3; Fare child: 1",
                "Day: Tue; Fare adult: 3; Fare child: 2",
                "Day: Wed; Fare child: 0",
            ],
        ),
        (
            "<tr><th>Built<td>1964<tr><th>Decks<td><ul><li>upper<li>lower</ul>",
            ["Built: 1964", "Decks: upper, lower"],
        ),
        ("<tr><td>A<td>B<td>C<tr><td>1<td>2<td>3", ["A: 1; B: 2; C: 3"]),
        ("<tr><td>Menu<td><h2>News</h2><p>One.<p>Two.", ["Menu", "One.", "Two."]),
    ],
)
def test_a_row_is_read_with_its_column_names(read, rows, expected):
    assert texts(read("a.html", f"<table>{rows}</table>")) == expected


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", [[], [["Stock list"], []], [["Checked", "in May", ""]]])
def test_csv_as_spreadsheets_save_it(read, delimiter, above):
    file = io.StringIO()
    rows = [["Tool", "Note", "Fee"], ["Saw", "sharp,\nnew", "1,5"], ["", "", ""], ["Axe", "", "2"]]
    csv.writer(file, delimiter=delimiter).writerows(above + rows)
    passages = read("a.csv", "\ufeff" + file.getvalue())
    assert [text for kind, text in blocks(passages) if kind == "row"] == [
        "Tool: Saw; Note: sharp, new; Fee: 1,5",
        "Tool: Axe; Fee: 2",
    ]
    assert source_of("Axe", passages) == f"a.csv, line {len(above) + 5}"


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Tool\nSaw\nAxe, small\n", ["Tool: Saw", "Tool: Axe, small"]),
        (",Tool,Bin\nold,Saw,top\n", ["old; Tool: Saw; Bin: top"]),
        ("Tool,Bin,\nSaw,top,2\nAxe,low,3\n", ["Tool: Saw; Bin: top; 2", "Tool: Axe; Bin: low; 3"]),
        ("sep=;\nTool;Fee\nSaw;1,5\n", ["Tool: Saw; Fee: 1,5"]),
    ],
)
def test_csv_of_an_odd_shape(read, text, expected):
    assert texts(read("a.csv", text)) == expected


def test_restructuredtext_with_what_only_sphinx_knows(read):
    passages = read(
        "a.rst",
        """\
Server
======

Call :meth:`~start` or see :doc:`the guide <guide>`.

.. a comment

Ports
-----

.. versionadded:: 2.0

   The **second** port.

.. code-block:: sh
   :caption: Starting

   serve --port 80

.. code:: sh

   halt
   now

==== ======
Port Use
==== ======
443  secure
==== ======
""",
    )
    assert blocks(passages) == [
        ("paragraph", "Call start or see the guide."),
        ("paragraph", "versionadded: 2.0"),
        ("paragraph", "The second port."),
        ("code", "serve --port 80"),
        ("code", "halt\nnow"),
        ("row", "Port: 443; Use: secure"),
    ]
    assert [(p.title, *p.headings) for p in passages] == [("Server",), ("Server", "Ports")]
    found = [source_of(word, passages) for word in ("second", "serve ", "now", "secure")]
    assert found == [f"a.rst, line {line}" for line in (13, 18, 23, 28)]


def test_restructuredtext_includes_nothing_and_leaves_docutils_alone(read, tmp_path, capsys):
    from docutils.parsers.rst import roles

    other = tmp_path / "other.txt"
    other.write_text("secret\n")
    directives = [f"include:: {other}", f"raw:: html\n   :file: {other}", "role:: mine"]
    directives += [f"csv-table::\n   :file: {other}", f"tab::\n\n   .. include:: {other}"]
    text = "".join(f".. {each}\n\n" for each in directives) + "Only :mine:`this`."
    assert texts(read("a.rst", text)) == ["Only this."]
    assert "mine" not in roles._roles
    assert capsys.readouterr() == ("", "")


def test_plain_text_has_blocks_too(read):
    passages = read(
        "NOTES",
        """\
House notes
===========

The boiler is in the cellar, and is serviced every autumn by the firm in
Saltmarsh.

Wifi: gulls
Door: 4711

1. Bins

* paper, which goes out on
  Mondays
* glass

Reset it with:

    boiler --reset

Q: Is there a garden?

A: No.
""",
    )
    assert blocks(passages) == [
        (
            "paragraph",
            "The boiler is in the cellar, and is serviced every autumn by the firm in Saltmarsh.",
        ),
        ("paragraph", "Wifi: gulls"),
        ("paragraph", "Door: 4711"),
        ("item", "paper, which goes out on Mondays"),
        ("item", "glass"),
        ("paragraph", "Reset it with:"),
        ("code", "boiler --reset"),
        ("paragraph", "A: No."),
    ]
    assert [p.headings for p in passages] == [(), ("1. Bins",), ("Q: Is there a garden?",)]
    assert passages[0].title == "House notes"


def test_a_pdf_is_mended(read, in_process):
    def page(number, *lines):
        return [(800, "Harbour report"), *lines, (40, f"Page {number} of 2")]

    first = page(
        1,
        (740, "The light", BOLD, 16),
        (710, "After many years of work on the northern rocks, the town finished its light-"),
        (696, "house in 1964. The keeper was well liked and known to all, and his well-"),
        (682, "known lamp turns."),
        (654, "• oil"),
        (640, "• wicks"),
    )
    second = page(2, (740, "Care", BOLD, 11), (712, "Run:"), (690, "lamp --on", "Courier", 11))
    passages = read("a.pdf", pdf(first, second))
    assert blocks(passages) == [
        (
            "paragraph",
            "After many years of work on the northern rocks, the town finished its lighthouse in "
            "1964. The keeper was well liked and known to all, and his well-known lamp turns.",
        ),
        ("item", "oil"),
        ("item", "wicks"),
        ("paragraph", "Run:"),
        ("code", "lamp --on"),
    ]
    assert [(p.page, p.title, *p.headings) for p in passages] == [
        (1, "The light"),
        (2, "The light", "Care"),
    ]


def test_a_word_file(read, in_process):
    rows = [("Room", "Floor", "Seats"), ("Loft", "3", "12")]
    cells = ["".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows]
    table = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"
    styled = {"Rooms": "Title", "Booking 1": "toc 1", "Booking": "heading 1", "Ask": "List Bullet"}
    (passage,) = read("a.docx", docx(*(paragraph(*each) for each in styled.items()), table))
    assert blocks([passage]) == [("item", "Ask"), ("row", "Room: Loft; Floor: 3; Seats: 12")]
    assert (passage.title, passage.headings) == ("Rooms", ("Booking",))


def test_json_records_keep_their_titles_and_names(read):
    records = [{"_id": "d1", "title": "Harbour lighthouse", "text": "It was built in 1964."}] * 2
    lines = "\n".join(map(json.dumps, [*records, {"context": "会議は京都で開かれた。"}]))
    passages = read("my_notes.jsonl.gz", gzip.compress(lines.encode()))
    assert [(p.title, p.source_at(0)) for p in passages] == [
        ("Harbour lighthouse", "my_notes.jsonl.gz, line 1: d1"),
        ("my notes", "my_notes.jsonl.gz, line 3"),
    ]
    articles = json.loads(DEV.read_text())["data"]
    contexts = [each["context"] for article in articles for each in article["paragraphs"]]
    assert [passage.text for passage in passages_of(DEV, "dev.json")] == contexts


@pytest.mark.parametrize("unit", ["Word {} here. ", "word{} ", "x{}"])
def test_a_long_text_is_cut_without_loss(unit):
    text = "".join(map(unit.format, range(3000)))
    pieces = [passage.text for passage in passages_of_text(text, "long")]
    assert max(map(len, pieces)) <= 1.2 * LONGEST_BLOCK
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    assert "." not in unit or all(piece.endswith("here.") for piece in pieces)


def test_a_list_stays_with_its_lead_and_says_when_it_goes_on():
    filler, item = "Gulls nest here. " * 33, "- a thing " + "with a long name " * 10 + "\n"
    passages = passages_of_text(f"{filler}\n\nBring these:\n\n{item * 6}", "a.md")
    assert [([block.kind for block in p.blocks], p.continues) for p in passages] == [
        (["paragraph"], False),
        (["paragraph", "item", "item", "item"], False),
        (["item", "item", "item"], True),
    ]


def test_a_heading_with_nothing_under_it_is_kept_as_text():
    passages = passages_of_text("## Closed on Monday\n## Hours\nTen to six.", "shop-notes.md")
    assert [(p.title, p.headings, p.text) for p in passages] == [
        ("shop notes", (), "Closed on Monday"),
        ("shop notes", ("Hours",), "Ten to six."),
    ]
