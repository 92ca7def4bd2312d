"""
Training questions as they come in use: with words that the parser has never seen. From such copies
it learns to go by what is left, and to abstain where that is not enough.
"""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

from qa_plugin.knowledge.sql import Form
from qa_plugin.knowledge.values import Mention

UNKNOWN_WORD = ""

# Shares of the training questions.
_NEW_NAME = 0.7  # its value's words are unknown, though the database has them
_NO_SUCH_VALUE = 0.04  # the database lacks its value
_OTHER_SUBJECT = 0.04  # every word that says what it asks is unknown
_ONE_UNKNOWN = 0.2  # one of several such words is
# Of the last. The parser so abstains if, without that word, no form has a third of the probability.
_UNANSWERABLE = 1 / 4


class Lesson(NamedTuple):
    """A question as the parser reads it, and the forms that are right for it."""

    words: Sequence[str]
    mentions: Sequence[Mention]
    forms: Sequence[Form] = ()


def with_noise(lesson: Lesson, function_words: Collection[str], draw: random.Random) -> Lesson:
    words, mentions, forms = lesson
    used = {token for form in forms for token in form if isinstance(token, int)}
    naming = {i for index in used for i in range(mentions[index].start, mentions[index].end)}
    asking = [i for i, word in enumerate(words) if i not in naming and word not in function_words]
    hidden = set(naming) if draw.random() < _NEW_NAME else set()

    kind = draw.random()
    if kind < _NO_SUCH_VALUE and used:
        # Of one query's values, any may be missing. Of paths' starts, one is the right one.
        lost = {draw.choice(sorted(used))} if len(forms) == 1 else used
        mentions, forms = [m for index, m in enumerate(mentions) if index not in lost], [()]
    elif _NO_SUCH_VALUE <= kind < _NO_SUCH_VALUE + _OTHER_SUBJECT and asking:
        hidden.update(asking)
        mentions, forms = [m for index, m in enumerate(mentions) if index in used], [()]
    elif kind > 1 - _ONE_UNKNOWN and len(asking) > 1:
        hidden.add(draw.choice(asking))
        forms = [()] if draw.random() < _UNANSWERABLE else forms
    return Lesson(
        [UNKNOWN_WORD if i in hidden else w for i, w in enumerate(words)], mentions, forms
    )
