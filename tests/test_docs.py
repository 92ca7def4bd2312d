import re

from allennlp.common import Registrable

from tests.support import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_manual_lists_exactly_the_registered_names():
    registered = {name for names in Registrable._registry.values() for name in names}
    listed = re.findall(r"`(qa_\w+)`", (ROOT / "docs/configs.md").read_text())
    assert set(listed) == {name for name in registered if name.startswith("qa_")}


def test_links_between_pages_lead_somewhere():
    links = [
        (p, link) for p in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", p.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
