"""Cloze candidates become anonymous tokens, so that neither a name nor an id can be learned."""

import re

PLACEHOLDER = "@placeholder"
ENTITY = "@entity"
ENTITY_ID = re.compile(r"@entity\d+")
_PREFIX = ENTITY + " "  # no tokenizer makes a token with a space, so no text can pose as one


def entity_word(number: int) -> str:
    return f"{_PREFIX}{number}"


def entity_number(word: str) -> int | None:
    """Which entity of its question an anonymous token is; None for any other word."""
    return int(word[len(_PREFIX) :]) if word.startswith(_PREFIX) else None
