"""
New training questions from pairs of old ones, after Jia and Liang (2016). One takes the place of a
value in the other, as a phrase in the question and as a subquery in the SQL:

    how long is [Heron Loop]  +  what is the steepest trail  ->  how long is the steepest trail
"""

import random
from collections import Counter
from collections.abc import Collection, Iterable

from qa_plugin.knowledge.base import KnowledgeBase
from qa_plugin.knowledge.lessons import Lesson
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
        for lesson in (one for one in lessons if one.has_sql):
            words, mentions, (form,) = lesson
            start = next((i for i, word in enumerate(words) if word not in function_words), 0)
            if not start or any(position <= start for position in lesson.naming()):
                continue  # as in "where is Heron Loop", the opening words are all that it asks
            start -= words[start - 1] == "the"
            phrase = lesson.spliced(0, start, Lesson(()))
            for place in _places_of_rows(base, form, mentions):
                self._by_place.setdefault(place, []).append(phrase)

    def nested(self, lesson: Lesson, draw: random.Random) -> Lesson:
        """Now and then, if it compares a column with its one value."""
        if not lesson.has_sql or draw.random() > _NESTED:
            return lesson
        (form,) = lesson.forms
        uses = [position for position, token in enumerate(form) if isinstance(token, int)]
        if len(lesson.used()) != 1 or any(form[position - 1] != "=" for position in uses):
            return lesson
        mention, column = lesson.mentions[int(form[uses[0]])], f".{form[uses[0] - 2]}"
        places = [place for place in mention.spellings if place.endswith(column)]
        if not (places and (phrases := self._by_place.get(draw.choice(places)))):
            return lesson
        nested = lesson.spliced(mention.start, mention.end, draw.choice(phrases))
        return nested if len(nested.forms[0]) <= _LONGEST_FORM else lesson


def _places_of_rows(base: KnowledgeBase, form: Form, mentions: Iterable[Mention]) -> list[str]:
    outcome = base.run(form, list(mentions))
    if not outcome or len(outcome.table.columns) > 1:
        return []
    rows = outcome.table.rows[:_ROWS_JUDGED]
    texts = [value for (value,) in rows if isinstance(value, str)]
    counts = Counter(place for text in texts for place in base.values.places(text))
    return [place for place, count in counts.items() if 2 * count > len(rows)]
