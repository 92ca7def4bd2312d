"""
A stand-in for CNN/DailyMail, derived from SQuAD. It is not news, and its figures say nothing
about the real sets.

Entities are runs of capitalised words and numbers. A question whose
answer is one becomes a query, with `@placeholder` in the place of its question word.
"""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.harness import Json

MIN_ENTITIES = 5
_NAME = r"(?:[A-Z][\w-]+|\d[\d,.]*\d|\d)"
_ENTITY = re.compile(rf"\b{_NAME}(?: {_NAME})*\b")
_QUESTION_WORD = re.compile(r"\b(what|which|who|whom|whose|when|where|how many|how much)\b", re.I)
_TOKEN = re.compile(r"@\w+|\w+|\S")


def write(paragraphs: Iterable[Json], path: Path) -> None:
    """In the single-file form: query, answer and article on three lines, then a blank line."""
    generator = random.Random(0)
    blocks = [block for paragraph in paragraphs for block in _blocks(paragraph, generator)]
    generator.shuffle(blocks)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(blocks), encoding="utf-8")


def _blocks(paragraph: Json, generator: random.Random) -> Iterator[str]:
    text = paragraph["context"].replace("@", " ")
    names = _names(text)
    if len(names) < MIN_ENTITIES:
        return
    generator.shuffle(names)
    ids = {name: f"@entity{number}" for number, name in enumerate(names)}
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    mention = re.compile(rf"\b(?:{longest_first})\b")

    def anonymised(sentence: str) -> list[str]:
        return _TOKEN.findall(mention.sub(lambda found: f" {ids[found[0]]} ", sentence).lower())

    article = anonymised(text)
    for question in paragraph["qas"]:
        answer = next((ids[a["text"]] for a in question["answers"] if a["text"] in ids), None)
        query, found = _QUESTION_WORD.subn(
            " @placeholder ", question["question"].rstrip("? "), count=1
        )
        if found and answer in article:
            yield f"{' '.join(anonymised(query))}\n{answer}\n{' '.join(article)}\n\n"


def _names(text: str) -> list[str]:
    """Found without a look at the answers. A sentence's first word alone is no name."""
    return list(
        dict.fromkeys(
            found[0].removeprefix("The ").removeprefix("In ")
            for found in _ENTITY.finditer(text)
            if " " in found[0] or text[: found.start()].rstrip()[-1:] not in ("", ".", "!", "?")
        )
    )
