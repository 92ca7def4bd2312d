"""Cutting a text into passages."""

import pytest

from qa_plugin.documents.cutting import LONGEST_BLOCK
from qa_plugin.documents.passages import passages_of_text

pytestmark = pytest.mark.classic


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
