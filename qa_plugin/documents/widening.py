"""A reader points at a few words. A person may want their sentence, list, row or code."""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile

from qa_plugin.core.alignment import Span
from qa_plugin.documents.questions import Wanted, alternatives, keywords, wanted_by
from qa_plugin.documents.types import Block, DocumentPassage
from qa_plugin.text.sentences import SENTENCE, sentences_around
from qa_plugin.text.terms import search_terms_of

MOST_WORDS, MOST_WORDS_OF_A_LIST = 40, 80  # more is not taken in at a glance
LONGEST_BARE_ITEM = 100  # characters
LONGEST_ALTERNATIVE = 4  # words

_CLAUSE = re.compile(r"\S.*?(?:[,;:](?=\s)|$)", re.MULTILINE)  # which is also a row's cell
_CELL = re.compile(r"(?:^|(?<=; ))(?P<column>[^:;]+): .*?(?=; [^:;]+: |$)")
_WORD = re.compile(r"\w+")
_JOINED = re.compile(r"\w+(?:[./]\w+)*", re.ASCII)  # in Chinese, \w would take in whole clauses
_CONDITION = re.compile(r"(?:If|When|Unless)\b.*,", re.DOTALL)
_NEGATION = re.compile(r"\b(?:no|not|never|neither|nor|cannot|without)\b|n['’]t\b", re.IGNORECASE)
_ENUMERATION = re.compile(r",.*(?:,| and | or )", re.DOTALL)


class Widener:
    """For one question and one passage."""

    def __init__(self, question: str, passage: DocumentPassage) -> None:
        self._wanted, self._keywords = wanted_by(question), set(keywords(question))
        self._alternatives = alternatives(question)
        self._text, self._labels = passage.text, " ".join(passage.headings[-1:]) or passage.title
        self._blocks = _with_unmarked_lists(passage)

    def answer(self, span: Span) -> Span:
        """What to show for the reader's span. Only a list, or steps, take in several blocks."""
        items = [b for b in self._touched(span) if b.kind == "item" and _mostly_in(b[1:], span)]
        number = self._block_of(span)
        kind, first, last = self._blocks[number]
        span = self._with_whole_names((max(first, span[0]), min(last, span[1])))
        if kind == "row":
            return self._in_row(number, span)
        if self._wanted is Wanted.LIST or len(items) > 1:
            return self._list(number, span) or span
        if self._wanted is Wanted.STEPS:
            return self._steps(number, span)
        if not self.is_enough(span):
            return self._brief(self.sentence(span), span)
        return span

    def is_enough(self, span: Span) -> bool:
        """Whether these words could answer without their sentence."""
        if self._wanted is not Wanted.VERDICT:
            return self._wanted is not Wanted.STEPS
        # "Is it red or blue?" wants one of the two, but not from "It is never red".
        return (
            self._words(*span) <= LONGEST_ALTERNATIVE
            and not self._alternatives.isdisjoint(keywords(self._text[span[0] : span[1]]))
            and not _NEGATION.search(self._text, *self.sentence(span))
        )

    def surroundings(self, answer: Span) -> Span:
        """Its sentence or row, and the sentences next to it that fit."""
        if self._words(*answer) >= MOST_WORDS:
            return answer
        whole = self.sentence(answer)
        if self._words(*whole) > MOST_WORDS:
            return self._brief(whole, answer)
        if any(block.kind == "row" for block in self._touched(whole)):
            return whole
        return self._grown(self._units(), whole, MOST_WORDS)

    def matching_sentences(self) -> list[tuple[int, Span]]:
        """Each sentence, row or code block that has keywords, after how many it has."""
        counted = ((self._matches(self._text[a:b]), (a, b)) for a, b in self._units())
        return [(count, span) for count, span in counted if count]

    def sentence(self, span: Span) -> Span:
        """The sentences that it touches, within its blocks. Rows and code are taken whole."""
        touched = self._touched(span)
        ends = []
        for kind, first, last in touched:
            start, end = 0, last - first
            if kind in ("paragraph", "item"):
                own = max(0, span[0] - first), span[1] - first
                start, end = sentences_around(self._text[first:last], *own)
            ends += [first + start, first + end]
        return (ends[0], ends[-1]) if ends else span

    def _with_whole_names(self, span: Span) -> Span:
        """A reader may start or stop inside "setup.py", "MAX_SIZE" or "3.11"."""
        start, end = span
        for name in _JOINED.finditer(self._text):
            if "." in name[0] or "_" in name[0]:
                start = name.start() if name.start() < start < name.end() else start
                end = name.end() if name.start() < end < name.end() else end
        return start, end

    def _units(self) -> list[Span]:
        units: list[Span] = []
        for kind, first, last in self._blocks:
            sentences = (each.span() for each in SENTENCE.finditer(self._text, first, last))
            units += [(first, last)] if kind in ("row", "code") else sentences
        return units

    def _in_row(self, number: int, span: Span) -> Span:
        """Readers often pick the wrong cell, so one stands alone only if its column was named."""
        _, first, last = self._blocks[number]
        rows = self._run(number)
        if self._wanted is Wanted.LIST and len(rows) > 1:
            return self._grown(rows, (first, last), MOST_WORDS_OF_A_LIST)
        cells = list(_CELL.finditer(self._text[first:last]))
        matches = [self._matches(cell["column"]) for cell in cells]
        if self._wanted is Wanted.FACT and cells and matches.count(max(matches)) == 1:
            cell = cells[matches.index(max(matches))]
            in_cell = first + cell.end("column") < span[0] and span[1] <= first + cell.end()
            if in_cell and not self._matches(self._text[span[0] : span[1]]):
                return span
        return self._brief((first, last), span)

    def _list(self, number: int, span: Span) -> Span | None:
        """The list that the span is in or announces, unless the question is about one item."""
        if self._blocks[number].kind != "item":
            if _ENUMERATION.search(self._text, *span):  # it is the list
                return None
            items = self._announced(number, span)
            return self._grown(items, items[0], MOST_WORDS_OF_A_LIST) if items else None
        items, (_, first, last) = self._run(number), self._blocks[number]
        before = [self._text[a:b] for _, a, b in self._blocks if b < items[0][0]][-1:]
        if self._matches(self._text[first:last]) > self._matches(" ".join([self._labels, *before])):
            return None
        whole = self._grown(items, items[0], MOST_WORDS_OF_A_LIST)
        return whole if whole[1] >= last else self._grown(items, span, MOST_WORDS_OF_A_LIST)

    def _steps(self, number: int, span: Span) -> Span:
        kind, first, last = self._blocks[number]
        if kind == "code":
            return self._brief((first, last), span)
        sentence = self.sentence(span)
        if kind == "item" and self._words(first, last) <= MOST_WORDS:
            return self._grown(self._run(number), span, MOST_WORDS)
        if not (steps := self._announced(number, span)):
            if self._words(*sentence) > MOST_WORDS:
                return self._brief(sentence, span)
            onwards = [each.span() for each in SENTENCE.finditer(self._text, sentence[0], last)]
            return self._grown(onwards, sentence, MOST_WORDS)
        if self._words(sentence[0], steps[0][1]) <= MOST_WORDS:
            return self._grown([sentence, *steps], sentence, MOST_WORDS)
        return self._brief(steps[0], (steps[0][0], steps[0][0] + 1))

    def _announced(self, number: int, span: Span) -> list[Span]:
        """The items or code that follow at once on the span's sentence."""
        following = self._blocks[number + 1 : number + 2]
        if not following or self.sentence(span)[1] < self._blocks[number].end:
            return []
        kinds = {"item", "code"} - {self._blocks[number].kind}  # no item announces the next
        return self._run(number + 1) if following[0].kind in kinds else []

    def _brief(self, whole: Span, span: Span) -> Span:
        """All of `whole` if it is short, or else its clauses or lines around the span."""
        clauses = [clause.span() for clause in _CLAUSE.finditer(self._text, *whole)]
        grown = self._grown(clauses, span, MOST_WORDS)
        rest = [clause for clause in clauses if clause[0] >= grown[1]]
        if rest and self._wanted is Wanted.STEPS and _CONDITION.fullmatch(self._text, *grown):
            grown = self._grown(rest, rest[0], MOST_WORDS)  # the question has stated the condition
        return grown if self._words(*grown) <= MOST_WORDS_OF_A_LIST else span

    def _grown(self, units: Sequence[Span], span: Span, most_words: int) -> Span:
        """The units that the span touches, and those after and then before them that fit."""
        touched = [unit for unit in units if _overlap(unit, span) > 0] or [span]
        start, end = touched[0][0], touched[-1][1]
        end = max([end, *(b for _, b in units if self._words(start, b) <= most_words)])
        return min([start, *(a for a, _ in units if self._words(a, end) <= most_words)]), end

    def _run(self, number: int) -> list[Span]:
        """This block with its neighbours of the same kind."""
        blocks, kind = self._blocks, self._blocks[number].kind
        before = takewhile(lambda block: block.kind == kind, reversed(blocks[:number]))
        after = takewhile(lambda block: block.kind == kind, blocks[number:])
        return sorted((start, end) for _, start, end in (*before, *after))

    def _touched(self, span: Span) -> list[Block]:
        return [block for block in self._blocks if _overlap(block[1:], span) > 0]

    def _block_of(self, span: Span) -> int:
        return max(range(len(self._blocks)), key=lambda n: _overlap(self._blocks[n][1:], span))

    def _matches(self, text: str) -> int:
        return len(self._keywords.intersection(*search_terms_of([text])))

    def _words(self, start: int, end: int) -> int:
        return len(_WORD.findall(self._text, start, end))


def _with_unmarked_lists(passage: DocumentPassage) -> list[Block]:
    """Its blocks. Three or more short lines in a row that are no sentences count as items."""

    def is_bare_line(block: Block) -> bool:
        text = passage.text[block.start : block.end]
        return (
            block.kind == "paragraph" and len(text) <= LONGEST_BARE_ITEM and text[-1:] not in ".:?!"
        )

    blocks: list[Block] = []
    given = passage.blocks or (Block("paragraph", 0, len(passage.text)),)
    for are_bare, group in groupby(given, is_bare_line):
        run = list(group)
        blocks += [b._replace(kind="item") for b in run] if are_bare and len(run) >= 3 else run
    return blocks


def _mostly_in(part: Span, span: Span) -> bool:
    return 2 * _overlap(part, span) >= part[1] - part[0]


def _overlap(first: Span, second: Span) -> int:
    return min(first[1], second[1]) - max(first[0], second[0])
