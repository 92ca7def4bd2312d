"""HTML: the one walker that finds visible headings and blocks."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from qa_plugin.documents.converters.parts import (
    LOWEST_LEVEL,
    MARK,
    Document,
    Kind,
    could_be_heading,
    document,
    marked,
    part,
    visible,
)
from qa_plugin.documents.converters.web_tables import rows_of

Found = tuple[Kind, str, int]  # a kind, its marked text, and a heading's level

_UNREAD = """
    script, style, template, noscript, iframe, object, svg, canvas, video, audio, select, rt,
    annotation, del, s, [hidden], [aria-hidden=true], [style*="display:none" i],
    [style*="display: none" i], nav, [role=navigation], [role=search], #toc, .toc, pre button
"""
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_NAMES = """
    address article aside blockquote button caption center dd details div dl fieldset figcaption
    figure footer form header hr legend main ol p section summary td th tr ul
"""
_BLOCKS = set(_BLOCK_NAMES.split())
_TEXT_BETWEEN_TAGS = re.compile(r"(?:\A|(?<=>))(?:[^<]+|<(?![a-zA-Z/!?]))+")
_SIGNS = {"#", "¶", "§", "↑", "↩", "^", "🔗"}  # of a link to a heading, or back from a note
_EDIT_LINK = re.compile(r"\[[^a-zA-Z\[]*edit[^\[\]]*\]$")  # beside a wiki's headings
_MAIN = "main, [role=main]"
_MENUS = "header ul, footer ul, aside ul"
_OUTSIDE_MAIN = "ul:not(main ul, [role=main] ul)"
_INWARD_LINK = "a[href^='#']"
_FEWEST_LINKS = 5  # of a menu or a table of contents; a shorter list may well say something


def convert(text: str) -> Document:
    return from_marked_html(marked_html(text, 1))


def marked_html(html: str, first_line: int) -> str:
    line, counted = first_line, 0

    def with_marks(text: re.Match[str]) -> str:
        nonlocal line, counted
        line, counted = line + html.count("\n", counted, text.start()), text.start()
        return marked(text[0], line)

    return _TEXT_BETWEEN_TAGS.sub(with_marks, html)


def from_marked_html(html: str) -> Document:
    tree = LexborHTMLParser(html)
    title = tree.css_first("head > title")
    for node in reversed(tree.css(_UNREAD)):
        if node.tag not in ("html", "body"):  # which some pages hide until a script has run
            node.decompose()
    for node in reversed(tree.css(_MENUS if tree.css_first(_MAIN) is None else _OUTSIDE_MAIN)):
        if _is_all_links(node, "a"):
            node.decompose()
    for node in reversed(tree.css("a[href*='#'], sup, ul, ol")):
        if _is_signpost(node):
            node.decompose()
    found = _Walker().blocks_in(tree.body) if tree.body else []
    return document((part(*each) for each in found), visible(title.text()) if title else "")


def _is_signpost(node: Node) -> bool:
    """A link that is only a sign, a footnote's number, or a table of contents."""
    if node.tag == "a":
        return visible(node.text()) in _SIGNS
    if node.tag == "sup":
        return node.css_first(_INWARD_LINK) is not None
    return _is_all_links(node, _INWARD_LINK)


def _is_all_links(node: Node, selector: str) -> bool:
    links = node.css(selector)
    linked = sum(len(visible(link.text())) + 1 for link in links)
    return len(links) >= _FEWEST_LINKS and linked >= 0.9 * len(visible(node.text()))


class _Walker:
    """Gathers inline text until a block's edge ends it."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.term = ""  # of a definition list, which goes before its definition

    def blocks_in(self, node: Node, kind: Kind = "paragraph") -> Iterator[Found]:
        yield from self._end(kind)
        for child in node.iter(include_text=True):
            yield from self._visit(child, kind)
        yield from self._end(kind)

    def _visit(self, node: Node, kind: Kind) -> Iterator[Found]:
        tag = node.tag
        if node.is_text_node:
            self.pieces.append(node.text_content or "")
        elif tag == "br":
            self.pieces.append(" ")
            if not (node.next and visible(node.next.text() or "")[:1].islower()):
                yield from self._end(kind)
        elif tag in _HEADINGS or tag in ("pre", "table", "dt") or _is_bold_line(node, kind):
            yield from self._end(kind)
            yield from self._whole(node)
        elif tag == "li" or tag in _BLOCKS:
            yield from self.blocks_in(node, "item" if tag == "li" else kind)
            if tag == "dl":
                yield from self._lone_term()
        elif node.is_element_node:
            if tag == "sup" and visible(node.text()).isdigit():
                self.pieces.append("^")  # or 10² would read as 102
            for child in node.iter(include_text=True):
                yield from self._visit(child, kind)

    def _whole(self, node: Node) -> Iterator[Found]:
        """An element that is read in one piece."""
        yield from self._lone_term()
        if node.tag == "dt":
            self.term = _one_line(node)
        elif node.tag == "pre":
            for line_break in node.css("br"):
                line_break.replace_with("\n")
            for variant in node.css("code + code"):
                variant.insert_before("\n")
            yield "code", node.text(), 0
        elif node.tag == "table":
            for row in rows_of(node, _one_line):
                if isinstance(row, str):
                    yield "row", row, 0
                else:
                    yield from self.blocks_in(row)
        else:
            level = 0 if "data-title" in node.attrs else _HEADINGS.get(node.tag or "", LOWEST_LEVEL)
            yield "heading", _EDIT_LINK.sub("", _one_line(node)), level

    def _lone_term(self) -> Iterator[Found]:
        if self.term:
            yield "paragraph", self.term, 0
            self.term = ""

    def _end(self, kind: Kind) -> Iterator[Found]:
        text = "".join(self.pieces)
        # What follows is on the same line, until a mark says otherwise.
        self.pieces = [last[0] for last in MARK.finditer(text)][-1:]
        if visible(text):
            term, self.term = self.term.rstrip(": \n"), ""
            yield kind, f"{term}: {text}" if visible(term) else text, 0


def _one_line(node: Node) -> str:
    """A cell's or a heading's marked text, with commas between the items of any list in it."""
    text, last = "", None
    for kind, block, _ in _Walker().blocks_in(node):
        is_listed = kind == last == "item" and text[-1] not in ".,;:"
        text, last = text + (", " if is_listed else " ") + block.strip(), kind
    return text.strip()


def _is_bold_line(node: Node, kind: Kind) -> bool:
    """Many writers make their headings so."""
    bold = node.css_first("b, strong") if node.tag == "p" and kind == "paragraph" else None
    if bold is None:
        return False
    text = visible(node.text())
    return bool(text) and text == visible(bold.text()) and could_be_heading(text)
