"""
Gold answers by their own characters.

A model learns them as whole tokens, so that "1185" may become "1185–1226". A report shows, and
judges by, what the data says.
"""

from typing import Optional

import regex

from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example


def gold_in_passages(tokenized: TokenizedExample) -> list[Answer]:
    """Each place of a gold answer, once. They lie within the tokens that `place_gold` chose."""
    example, found = tokenized.example, []
    for span in tokenized.gold_spans:
        tokens = tokenized.answer(*span)
        inside = (_within(tokens, gold, example) for gold in example.gold or ())
        found += [gold for gold in inside if gold] or [tokens]
    return list(dict.fromkeys(found))


def _within(tokens: Answer, gold: Answer, example: Example) -> Optional[Answer]:
    """The part of these tokens that is the gold answer, if any is."""
    index, start, end = tokens.passage_index, tokens.start or 0, tokens.end or 0
    passage = example.passages[index].text
    if gold.start is not None:
        if gold.passage_index != index:
            return None
        if passage.startswith(gold.text, gold.start):  # a right offset leaves no choice
            start, end = max(start, gold.start), min(end, gold.start + len(gold.text))
    spelled = regex.escape(gold.text.strip())
    retyped = r"\W+".join(regex.findall(r"\w+", gold.text))
    for pattern in filter(None, (spelled, retyped)):
        if match := regex.search(pattern, passage[start:end], regex.IGNORECASE):
            return Answer(match[0], start + match.start(), start + match.end(), index)
    return None
