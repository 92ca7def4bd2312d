"""reStructuredText. What only Sphinx knows is read for its text."""

import re
from html import escape
from textwrap import dedent

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.utils import new_document

from qa_plugin.documents.converters.parts import Document, marked
from qa_plugin.documents.converters.web import from_marked_html

_SETTINGS = {
    "file_insertion_enabled": False,  # include, and the files and URLs of raw and csv-table
    "raw_enabled": False,
    "syntax_highlight": "none",
    "report_level": 5,
    "halt_level": 5,
}
_TAGS = {
    "list_item": "li",
    "definition_list": "dl",
    "field_list": "dl",
    "option_list": "dl",
    "term": "dt",
    "field_name": "dt",
    "option_group": "dt",
    "table": "table",
    "thead": "thead",
    "tbody": "tbody",
    "row": "tr",
}
_UNSEEN = (
    nodes.comment | nodes.substitution_definition | nodes.pending | nodes.label | nodes.colspec
)
_DIRECTIVE = re.compile(r"\.\. +([\w:-]+):: *(.*)((?:\n +:[\w-]+:(?: .*)?$)*)", re.MULTILINE)
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "ipython"}
_NO_TEXT = re.compile(
    r"(literal)?include|raw|toctree|index|highlight|image|(current|auto)?module|default-\w+"
)
_LINES_SEARCHED = 20
_HEADER = re.compile(r"([\w-]+: .*\n){2}")  # "Name: value" lines, as in a mail
_TITLE_FIELD = re.compile(r"[Tt]itle: (.+)")
_NEW_ROLE = re.compile(r"(\.\. +(?:default-)?role)::", re.IGNORECASE)
_ROLE = re.compile(r"(?::[\w:.+-]+:)?`[~!]?(.*?)(?:\s<[^<>]*>)?`_*", re.DOTALL)


def convert(text: str) -> Document:
    # docutils would keep a new role for the whole process, so its definition becomes a comment.
    parts = from_marked_html(_html_of(_NEW_ROLE.sub(r"\1", text), 0)).parts
    titles = (_TITLE_FIELD.fullmatch(part.text) for part in parts[:5])
    return Document(parts, next((title[1] for title in titles if title), ""))


def _html_of(text: str, lines_before: int) -> str:
    settings = get_default_settings(Parser)  # which reads no docutils.conf
    vars(settings).update(_SETTINGS, line_length_limit=len(text) * 8)
    tree = new_document("", settings)
    Parser(rfc2822=bool(_HEADER.match(text))).parse(text, tree)
    tree["lines"] = text.split("\n")
    return _html(tree, lines_before, 0)


def _html(node: nodes.Node, lines_before: int, depth: int) -> str:
    if not isinstance(node, nodes.Element) or isinstance(node, _UNSEEN):
        return ""
    if isinstance(node, nodes.system_message):
        return _unparsed(node, lines_before)
    if isinstance(node, nodes.TextElement | nodes.option_group):
        return _text_block(node, lines_before, depth)
    depth += isinstance(node, nodes.section)
    inner = "".join(_html(child, lines_before, depth) for child in node.children)
    if isinstance(node, nodes.entry):
        tag = "th" if isinstance(node.parent.parent, nodes.thead) else "td"
        columns, rows = node.get("morecols", 0) + 1, node.get("morerows", 0) + 1
        return f"<{tag} colspan={columns} rowspan={rows}>{inner}</{tag}>"
    tag = _TAGS.get(node.tagname, "")
    return f"<{tag}>{inner}</{tag}>" if tag else inner


def _text_block(node: nodes.Element, lines_before: int, depth: int) -> str:
    tag = "pre" if isinstance(node, nodes.FixedTextElement) else _TAGS.get(node.tagname, "p")
    if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        tag = f"h{min(depth, 6)}"
    return f"<{tag}>{marked(escape(_text(node)), lines_before + _line(node))}</{tag}>"


def _line(node: nodes.Element) -> int:
    """docutils knows only roughly where a block starts, so its source is looked for nearby."""
    known = node
    while known.line is None and known.parent is not None:
        known = known.parent
    rough, source = known.line or 1, node.document["lines"] if node.document else []
    own = [line.strip() for line in (node.rawsource or node.astext()).split("\n")]
    reach = len(own) + _LINES_SEARCHED
    nearby = range(max(rough - reach, 1), min(rough + reach, len(source) - len(own) + 1) + 1)
    found = (n for n in nearby if all(line in source[n - 1 + i] for i, line in enumerate(own)))
    return min(found, key=lambda line: abs(line - rough), default=rough)


def _text(node: nodes.Node) -> str:
    if isinstance(node, nodes.footnote_reference):
        return ""
    if isinstance(node, nodes.problematic) and (role := _ROLE.fullmatch(node.astext())):
        return role[1] + "\n" * (node.astext().count("\n") - role[1].count("\n"))
    if isinstance(node, nodes.substitution_reference):
        definition = node.document and node.document.substitution_defs.get(node["refname"])
        return (definition or node).astext()[:200]
    if isinstance(node, nodes.TextElement):
        text = "".join(map(_text, node.children))
        if isinstance(node, nodes.reference):  # its address may have taken a line
            text += "\n" * (node.rawsource.count("\n") - text.count("\n"))
        return text
    return node.astext()


def _unparsed(message: nodes.system_message, lines_before: int) -> str:
    """docutils quotes the source of a directive that it does not know, or of a broken table."""
    quoted = message.next_node(nodes.literal_block)
    if quoted is None or message["level"] < 3:
        return ""
    source, line = quoted.astext(), lines_before + message.get("line", 1)
    directive = _DIRECTIVE.match(source)
    if directive is None:
        return f"<pre>{marked(escape(source), line)}</pre>"
    name, argument, options = directive.groups()
    body, line_of_body = dedent(source[directive.end() :]), line + options.count("\n")
    if name in _CODE:
        return f"<pre>{marked(escape(body), line_of_body)}</pre>"
    if _NO_TEXT.fullmatch(name):
        return ""
    label = f"{name}: {argument}".replace("`", "") if argument else ""
    return f"<p>{marked(escape(label), line)}</p>" + _html_of(body, line_of_body - 1)
