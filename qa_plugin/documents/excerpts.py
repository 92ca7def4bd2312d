"""A passage as a question needs it: a table without its other rows, or a list in full."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from qa_plugin.documents.types import Block, DocumentPassage
from qa_plugin.text.terms import search_terms_of

NEARLY_AS_GOOD = 0.75  # of the best row's match


def matching_rows(passage: DocumentPassage, rarities: Mapping[str, float]) -> DocumentPassage:
    """Rows look alike to a network, and it mixes them up. Keywords tell them apart."""
    rows = [block for block in passage.blocks if block.kind == "row"]
    if len(rows) < 2:
        return passage
    found = [
        rarities.keys() & own for own in search_terms_of(passage.text[a:b] for _, a, b in rows)
    ]
    in_all = set.intersection(*found)
    matches = [sum(rarities[term] for term in own - in_all) for own in found]
    least = NEARLY_AS_GOOD * max(matches)
    others = {row for row, match in zip(rows, matches, strict=True) if match < least}
    return _assembled([(passage, block) for block in passage.blocks if block not in others])


def continued(passage: DocumentPassage, following: DocumentPassage) -> DocumentPassage:
    """With the rest of the list or code that it ends in, if the next passage has that."""
    if not following.continues or following.page != passage.page:
        return passage
    kind = following.blocks[0].kind
    if kind == "row":
        return passage
    rest = takewhile(lambda block: block.kind == kind, following.blocks)
    return _assembled([*((passage, b) for b in passage.blocks), *((following, b) for b in rest)])


def _assembled(parts: Sequence[tuple[DocumentPassage, Block]]) -> DocumentPassage:
    texts, blocks, lines, start = [], [], [], 0
    for passage, (kind, first, last) in parts:
        texts.append(passage.text[first:last])
        blocks.append(Block(kind, start, start + last - first))
        offsets = [first, *(offset for offset, _ in passage.lines if first < offset < last)]
        lines += [(start + at - first, line) for at in offsets if (line := passage.line_at(at))]
        start += last - first + 1
    return replace(parts[0][0], text="\n".join(texts), blocks=tuple(blocks), lines=tuple(lines))
