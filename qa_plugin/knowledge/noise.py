"""
Training questions as they come in use: with words that the parser has never seen. From such copies
it learns to go by what is left, and to abstain where that is not enough.
"""

import random
from collections.abc import Collection

from qa_plugin.knowledge.lessons import Lesson

UNKNOWN_WORD = ""
ABSTAIN = [()]

_NEW_NAME = 0.7  # how often a value's words are unknown, though the database has them
_SHARES = {
    "no such value": 0.04,  # the database lacks its value
    "longer name": 0.03,  # its value is only part of a name that the database lacks
    "other subject": 0.04,  # every word that says what it asks is unknown
    # One of several such words is. Of these two, the parser learns to abstain where no form has
    # a third of the probability without that word.
    "other word for it": 0.15,
    "other meaning": 0.05,
    "unchanged": 0.69,
}


def with_noise(lesson: Lesson, function_words: Collection[str], draw: random.Random) -> Lesson:
    used, asking = lesson.used(), lesson.asking(function_words)
    if draw.random() < _NEW_NAME:
        lesson = _hidden(lesson, lesson.naming())

    (kind,) = draw.choices(list(_SHARES), list(_SHARES.values()))
    if kind == "no such value" and used:
        # Of one query's values, any may be missing. Of several paths' starts, any may be the one.
        lost = [draw.choice(used)] if len(lesson.forms) == 1 else used
        left = [mention for index, mention in enumerate(lesson.mentions) if index not in lost]
        return Lesson(lesson.words, left, ABSTAIN)
    if kind == "longer name" and used:
        mention, lesson = lesson.mentions[draw.choice(used)], lesson._replace(forms=ABSTAIN)
        for edge in draw.choice([[mention.end], [mention.start], [mention.end, mention.start]]):
            lesson = lesson.spliced(edge, edge, Lesson([UNKNOWN_WORD] * draw.randint(1, 2)))
        return lesson
    if kind == "other subject" and asking:
        return Lesson(_hidden(lesson, asking).words, [lesson.mentions[i] for i in used], ABSTAIN)
    if kind in ("other word for it", "other meaning") and len(asking) > 1:
        lesson = _hidden(lesson, [draw.choice(asking)])
        return lesson._replace(forms=ABSTAIN) if kind == "other meaning" else lesson
    return lesson


def _hidden(lesson: Lesson, positions: Collection[int]) -> Lesson:
    words = [UNKNOWN_WORD if i in positions else word for i, word in enumerate(lesson.words)]
    return lesson._replace(words=words)
