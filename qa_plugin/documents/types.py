"""A passage of a document: its text, its blocks, and where it stands."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

BlockKind = Literal["paragraph", "item", "row", "code"]
PageAndLine = tuple[int | None, int | None]


class Block(NamedTuple):
    """A paragraph, a list's item, a table's row or some code, as a span of a passage's text."""

    kind: BlockKind
    start: int
    end: int


class Skipped(NamedTuple):
    """A file or folder that was not read, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class DocumentPassage:
    """Neighbouring blocks of one section and one page. Every field can be written as JSON."""

    text: str  # the blocks, joined by "\n"
    file: str  # named from the given folder on: "docs/notes.md"
    title: str = ""  # the document's own, or else its file's name in words
    headings: tuple[str, ...] = ()  # outermost first, without the title
    blocks: tuple[Block, ...] = ()
    page: int | None = None  # from 1
    lines: tuple[tuple[int, int], ...] = ()  # (offset in the text, line in the file), ascending
    record: str | None = None  # the id or title of a JSON record
    continues: bool = False  # it goes on with the list, table or code of the passage before
    heading_places: tuple[PageAndLine, ...] = ()  # of each of the `headings`

    def line_at(self, offset: int) -> int | None:
        """The file's line that holds this character, if the format has lines."""
        return next((line for start, line in reversed(self.lines) if start <= offset), None)

    def source_at(self, offset: int) -> str:
        """Such as "docs/notes.md, line 62" or "docs/a.pdf, page 3"."""
        source = self.file
        if self.page is not None:
            source += f", page {self.page}"
        if (line := self.line_at(offset)) is not None:
            source += f", line {line}"
        return source if self.record is None else f"{source}: {self.record}"
