"""Markdown as GitHub and site generators read it: with tables, footnotes and front matter."""

import re
from collections.abc import Iterator
from html import escape

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from qa_plugin.documents.converters.parts import Document, mark, marked, part
from qa_plugin.documents.converters.web import from_marked_html, marked_html

LONGEST_FIELD = 300

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,20000}?\n)(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.M)
# Fields that steer a site generator, and say nothing to a reader.
_SETTINGS = re.compile(r"title|layout|permalink|slug|redirect.*|aliases|tags|weight|(side)?nav.*")
# Code, which stays; a template's {{ variable }} or {% tag %}; a heading's {#anchor} or {: .class}.
_TEMPLATE = re.compile(
    r"(?P<code>`[^`]+`)|\{\{(?P<variable>[^{}]*)\}\}|\{%(?P<tag>[^{}]*)%\}|\{[#:][^{}\n]*\}"
)
# Any other tag in a sentence is a placeholder. As HTML, a "<title>" would swallow all that follows.
_INLINE_HTML = re.compile(
    r"<!--|</?(a|abbr|b|br|cite|code|del|details|div|em|font|i|img|ins|kbd|li|mark|ol|p|samp|small"
    r"|span|strong|sub|summary|sup|tt|u|ul|var|wbr)[\s/>]",
    re.IGNORECASE,
)
_ONLY_ARGUMENT = re.compile(r'\s*\w+ "([^"/.\n]+)"\s*')


def convert(text: str) -> Document:
    fields: dict[str, tuple[str, int]] = {}
    if (front := _FRONT_MATTER.match(text)) and (found := _fields(front[1])) is not None:
        fields, text = found, "\n" * front[0].count("\n") + text[front.end() :]
    values = {name: value for name, (value, _) in fields.items()}

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.core.ruler.before("inline", "templates", _fill_templates)
    parser.inline.ruler.before("text", "lines", _note_line)
    environment = {"fields": values, "is_template": bool(fields)}
    html = "".join(_html(parser, token) for token in parser.parse(text, environment))

    rows = [
        part("row", f"{mark(line)}{name}: {value}")
        for name, (value, line) in fields.items()
        if value and not _SETTINGS.fullmatch(name)
    ]
    return Document(rows + from_marked_html(html).parts, values.get("title", ""))


def _fields(front_matter: str) -> dict[str, tuple[str, int]] | None:
    """Each simple field's value and line. None if this is only text between two rules."""
    try:
        root = yaml.compose(front_matter, yaml.BaseLoader)
    except yaml.YAMLError:
        return None
    if not isinstance(root, yaml.MappingNode):
        return None
    fields = {}
    for name, value in root.value:
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if all(isinstance(each, yaml.ScalarNode) for each in (name, *items)):
            text = ", ".join(each.value for each in items)
            fields[name.value] = text, name.start_mark.line + 2
    return fields


def _fill_templates(state: StateCore) -> None:
    """A reader of the site sees no {% tag %}, and one in a link's address would break the link."""

    def filled(found: re.Match[str]) -> str:
        is_template = found["variable"] or found["tag"]
        if found["code"] or (is_template and not state.env["is_template"]):
            return found[0]
        name = (found["variable"] or "").strip().removeprefix("page.")
        argument = _ONLY_ARGUMENT.fullmatch(found["tag"] or "")
        text = argument[1] if argument else state.env["fields"].get(name, "")
        return " ".join(text[:LONGEST_FIELD].split()) + "\n" * found[0].count("\n")

    for token in state.tokens:
        if token.type in ("inline", "html_block"):
            token.content = _TEMPLATE.sub(filled, token.content)


def _note_line(state: StateInline, silent: bool) -> bool:
    """A rule that matches nothing, but leaves a token wherever a paragraph is on a new line."""
    counted, lines = vars(state).get("counted", (0, 0))
    if not silent and state.pos > counted:
        if more := state.src.count("\n", counted, state.pos):
            state.push("line", "", 0).meta = {"below": lines + more}
        vars(state)["counted"] = state.pos, lines + more
    return False


def _html(parser: MarkdownIt, token: Token) -> str:
    """A block's token as marked HTML."""
    line = token.map[0] + 1 if token.map else 0
    if token.type == "inline":
        children = list(_with_marks(token.children or [], line))
        return mark(line) + parser.renderer.render(children, parser.options, {})
    if token.type in ("fence", "code_block"):
        return f"<pre>{marked(escape(token.content), line + (token.type == 'fence'))}</pre>"
    if token.type == "html_block":
        return marked_html(token.content, line)
    return parser.renderer.render([token], parser.options, {}) if token.tag else ""


def _with_marks(tokens: list[Token], line: int) -> Iterator[Token]:
    for token in tokens:
        if token.type == "line":
            yield Token("text", "", 0, content=mark(line + token.meta["below"]))
        elif token.type == "html_inline" and not _INLINE_HTML.match(token.content):
            yield Token("text", "", 0, content=token.content)
        elif token.type != "footnote_ref":
            yield token
