"""
New training questions from pairs of old ones, after Jia and Liang (2016). One takes the place of a
value in the other, as a phrase in the question and as a subquery in the SQL:

    how long is [Heron Loop]  +  what is the steepest trail  ->  how long is the steepest trail
"""

import random
from collections import Counter
from collections.abc import Collection, Iterable

from qa_plugin.knowledge.base import KnowledgeBase
from qa_plugin.knowledge.noise import Lesson
from qa_plugin.knowledge.paths import is_path
from qa_plugin.knowledge.sql import Form
from qa_plugin.knowledge.values import Mention

_NESTED = 0.35  # of the questions that can take a phrase
_LONGEST_FORM = 60
_ROWS_JUDGED = 20


class Phrases:
    """The training questions that ask for things with names, by the columns that have those."""

    def __init__(
        self, base: KnowledgeBase, lessons: Iterable[Lesson], function_words: Collection[str]
    ) -> None:
        self._by_place: dict[str, list[Lesson]] = {}
        for lesson in filter(_has_sql, lessons):
            words, mentions, (form,) = lesson
            start = next((i for i, word in enumerate(words) if word not in function_words), 0)
            if not start or any(mentions[i].start <= start for i in _used(form)):
                continue  # as in "where is Heron Loop", the opening words are all that it asks
            start -= words[start - 1] == "the"
            phrase = _spliced(lesson, 0, start, Lesson((), ()))
            for place in _places_of_rows(base, form, mentions):
                self._by_place.setdefault(place, []).append(phrase)

    def nested(self, lesson: Lesson, draw: random.Random) -> Lesson:
        """Now and then, if it compares a column with its one value."""
        if not _has_sql(lesson) or draw.random() > _NESTED:
            return lesson
        (form,) = lesson.forms
        uses = [position for position, token in enumerate(form) if isinstance(token, int)]
        if len(_used(form)) != 1 or any(form[position - 1] != "=" for position in uses):
            return lesson
        mention, column = lesson.mentions[int(form[uses[0]])], f".{form[uses[0] - 2]}"
        places = [place for place in mention.spellings if place.endswith(column)]
        if not (places and (phrases := self._by_place.get(draw.choice(places)))):
            return lesson
        nested = _spliced(lesson, mention.start, mention.end, draw.choice(phrases))
        return nested if len(nested.forms[0]) <= _LONGEST_FORM else lesson


def _has_sql(lesson: Lesson) -> bool:
    return len(lesson.forms) == 1 and bool(lesson.forms[0]) and not is_path(lesson.forms[0])


def _used(form: Form) -> set[int]:
    return {token for token in form if isinstance(token, int)}


def _places_of_rows(base: KnowledgeBase, form: Form, mentions: Iterable[Mention]) -> list[str]:
    outcome = base.run(form, list(mentions))
    if not outcome or len(outcome.table.columns) > 1:
        return []
    rows = outcome.table.rows[:_ROWS_JUDGED]
    texts = [value for (value,) in rows if isinstance(value, str)]
    counts = Counter(place for text in texts for place in base.values.places(text))
    return [place for place, count in counts.items() if 2 * count > len(rows)]


def _spliced(lesson: Lesson, start: int, end: int, phrase: Lesson) -> Lesson:
    """The words from `start` to `end` give way to the phrase, and their mention to its query."""

    def moved(mention: Mention, by: int) -> Mention:
        return mention._replace(start=mention.start + by, end=mention.end + by)

    growth = len(phrase.words) - (end - start)
    kept = {
        index: moved(mention, growth if mention.start >= end else 0)
        for index, mention in enumerate(lesson.mentions)
        if mention.end <= start or mention.start >= end
    }
    renumbered = {index: new for new, index in enumerate(kept, len(phrase.mentions))}
    form: list[str | int] = []
    for token in lesson.forms[0]:
        if isinstance(token, str):
            form.append(token)
        elif token in renumbered:
            form.append(renumbered[token])
        else:
            form[-1:] = ["IN", "(", *phrase.forms[0], ")"]  # in place of "="
    return Lesson(
        [*lesson.words[:start], *phrase.words, *lesson.words[end:]],
        [*(moved(mention, start) for mention in phrase.mentions), *kept.values()],
        [tuple(form)],
    )
