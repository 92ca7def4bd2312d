"""What is read from each format."""

import gzip
import json

import pytest

from qa_plugin.documents.passages import passages_of
from tests.documents import (  # noqa: F401
    blocks,
    docx,
    in_process_fixture,
    paragraph,
    pdf,
    read_fixture,
    source_of,
    texts,
)
from tests.support import DEV

pytestmark = pytest.mark.classic


BOLD = "Helvetica-Bold"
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
