"""What an English question's wording says about the answer that it wants."""

import re
from enum import Enum
from itertools import pairwise

from qa_plugin.text.terms import search_terms_of

_STOP_WORDS = """
a an the this that these those there of in on at to for from by with as into about and or if than
so is are was were be been am do does did has have had can could should would must might shall
what which who whom whose when where why how many much i me my we our you your he his she her it
its they them their s t any some
"""
_STOP_TERMS = frozenset(search_terms_of([_STOP_WORDS])[0])
_AUXILIARY = "is|are|was|were|am|do|does|did|can|could|may|must|should|will|would|has|have"
_PLURAL = r"(?:(?!does|was|has)[a-z]+[^siu']s|information)"


class Wanted(Enum):
    """Each with the wording that asks for it. The first that fits counts."""

    STEPS = (
        r"^how (?:to|(?:do|can|should|would|could) (?:i|we|you|one))\b"
        r"|^what (?:(?:do|can) (?:i|we|you)|should|must)\b.* do\b"
        r"|^what (?:if|happens (?:if|when|to))\b"
        r"|^(?:what|which)(?:'s| is| are)?(?: the)? (?:command|steps)\b"
    )
    VERDICT = rf"^(?:{_AUXILIARY})(?:n't)? (?!.*\b(?:what|which|who|how)\b)"
    LIST = (
        r"^(?:list|name (?:all|some))\b|^(?:what|which|who) (?:are|were)\b"
        rf"|^(?:what|which)(?: [\w-]+){{0,2}}? {_PLURAL} (?:{_AUXILIARY}|of)\b"
        r"|^what\b.* (?:include|contain|provide|bring)\b"
    )
    FACT = ""


def wanted_by(question: str) -> Wanted:
    words = " ".join(question.lower().replace("’", "'").split())
    # "If I move, do I have to tell you?" asks what its last clause asks.
    clauses = words, words.rpartition(", ")[2], words.rpartition(". ")[2]
    return next(kind for kind in Wanted if any(re.search(kind.value, each) for each in clauses))


def keywords(question: str) -> list[str]:
    """Its distinct terms, without those that any text might share with it."""
    return [
        term for term in dict.fromkeys(search_terms_of([question])[0]) if term not in _STOP_TERMS
    ]


def alternatives(question: str) -> set[str]:
    """The keywords next to each "or"."""
    sides = [keywords(side) for side in re.split(r"\bor\b", question, flags=re.IGNORECASE)]
    return {term for left, right in pairwise(sides) for term in (*left[-1:], *right[:1])}
