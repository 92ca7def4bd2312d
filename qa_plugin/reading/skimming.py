"""
Skimming: which sentences are worth a network's time.

A sentence's chance of holding the answer is a softmax of a few clues, which need no model of the
language and so suit any reader. `python -m benchmarks.skimmer` fits their weights.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, Optional

import numpy

from qa_plugin.core.alignment import Span
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.text.sentences import SENTENCE
from qa_plugin.text.stand_ins import StandInExample
from qa_plugin.text.terms import terms_of

WEIGHTS = {
    "words": 0.98,
    "rarity": 1.23,
    "prefixes": 4.03,
    "pairs": 0.24,
    "function words": 0.21,
    "words before": 0.44,
    "new words before": 2.65,
    "words referred to": 1.91,
    "words after": 1.21,
    "words nearby": 3.91,
    "length": -0.33,
    "date": 2.18,
    "number": 2.23,
    "name": 0.85,
}
LEAST_PROMISE = 0.02  # of a sentence that is read: its chance for each character, over the mean's
MOST_CHARACTERS = 3_000  # that are read for one question
MOST_CLOZE_TOKENS = 200  # the same for cloze. On news they hold the answer 19 times in 20

_FUNCTION_WORDS = """
a an the of in on at to for from by with as and or is are was were be been do does did has have had
what which who whom whose when where why how many much it its this that these s can would
"""
_COMMON = frozenset(terms_of([_FUNCTION_WORDS])[0])
_MOST_TERMS = 48  # of a question. Each is a column beside every sentence
_PREFIX = 4  # letters, by which "Canada" meets "Canadian"
_REFERS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b")
# What a question asks for, and what a sentence that has it looks like.
_KINDS = {
    "date": (r"\b(?:when|year|date|century|decade)\b", r"\b\d{3,4}|centur"),
    "number": (
        r"\bhow (?:many|much|long|old|far|large)|\b(?:percent|number|population)",
        r"\b(?:\d{1,3}\b|(?:one|two|three|four|five|six|seven|eight|nine|ten|half)\b)|illion",
    ),
    "name": (r"\b(?:who|whom|whose|where|name)\b", r" [A-Z][a-z]+ [A-Z]"),
}

Clues = dict[str, numpy.ndarray]  # each is (sentences,)


class Sentence(NamedTuple):
    """The characters that it has in one of a question's passages."""

    passage_index: int
    start: int
    end: int


def tokens_worth_reading(
    example: TokenizedExample, also: Sequence[Span], most: int
) -> numpy.ndarray:
    """The positions, in order, of the promising sentences and of those that touch `also`."""
    sentences, found = _sentences_and_clues(example)
    if not (found["prefixes"].any() or found["function words"].any()):  # as in another language
        return numpy.arange(len(example))
    logits = _logits(example, sentences, found)
    lengths = numpy.array([end - start for _, start, end in sentences])

    chosen = set(promising(logits, lengths, most).tolist())
    kept = numpy.zeros(len(example), bool)
    for number, (index, *characters) in enumerate(sentences):
        if number in chosen or also:
            tokens = example.passages[index].to_tokens(*characters)
            start, end = example.across_passages(index, tokens)
            if number in chosen or any(first < end and start < last for first, last in also):
                kept[start:end] = True
    return kept.nonzero()[0] if kept.any() else numpy.arange(len(example))


def cloze_tokens_worth_reading(example: StandInExample) -> numpy.ndarray:
    """The positions, in order, of the most promising sentences. Those with an entity come first."""
    spans, lengths, promise = _sentences_in_tokens(example)
    has_entity = numpy.array([numpy.isfinite(example.priors[slice(*own)]).any() for own in spans])
    best_first = numpy.lexsort((-promise, ~has_entity))
    fits = lengths[best_first].cumsum() <= max(MOST_CLOZE_TOKENS, lengths[best_first[0]])
    return numpy.unique(numpy.concatenate([numpy.arange(*spans[i]) for i in best_first[fits]]))


def excerpt_tokens(example: TokenizedExample, answer: Optional[Span], count: int) -> numpy.ndarray:
    """
    The positions, in order, of `count` tokens to learn from: the answer's sentence, and those that
    might be taken for it. The last that is chosen is cut short.
    """
    spans, _, promise = _sentences_in_tokens(example)
    worth = numpy.full(len(example), -numpy.inf)
    for (start, end), own in zip(spans, promise, strict=True):
        worth[start:end] = own
        if answer and start < answer[1] and answer[0] < end:
            from_answer = abs(numpy.arange(start, end) + 0.5 - sum(answer) / 2)
            worth[start:end] = promise.max() + len(example) - from_answer
    return numpy.sort((-worth).argsort(kind="stable")[:count])


def _sentences_in_tokens(
    example: TokenizedExample,
) -> tuple[list[Span], numpy.ndarray, numpy.ndarray]:
    """Their spans, their lengths, and the log of their chance for each token."""
    sentences, found = _sentences_and_clues(example)
    spans = [
        example.across_passages(index, example.passages[index].to_tokens(start, end))
        for index, start, end in sentences
    ]
    lengths = numpy.array([max(1, end - start) for start, end in spans])
    return spans, lengths, _logits(example, sentences, found) - numpy.log(lengths)


def _sentences_and_clues(example: TokenizedExample) -> tuple[list[Sentence], Clues]:
    texts = [passage.text for passage in example.passages]
    sentences = sentences_of(texts)
    told = [texts[index][start:end] for index, start, end in sentences]
    return sentences, clues(example.example.question, told)


def _logits(example: TokenizedExample, sentences: list[Sentence], found: Clues) -> numpy.ndarray:
    priors = [example.example.passages[sentence.passage_index].prior for sentence in sentences]
    return sum((WEIGHTS[name] * clue for name, clue in found.items()), numpy.array(priors))


def promising(logits: numpy.ndarray, lengths: numpy.ndarray, most: int) -> numpy.ndarray:
    """The numbers of the sentences to read: the best, and more up to `most` characters."""
    chances = numpy.exp(logits - logits.max())
    promise = (chances / chances.sum()) / (lengths / lengths.sum())
    best_first = (-promise).argsort(kind="stable")
    fits = lengths[best_first].cumsum() <= max(most, lengths[best_first[0]])
    return best_first[fits & (promise[best_first] >= LEAST_PROMISE)]


def sentences_of(passages: Sequence[str]) -> list[Sentence]:
    return [
        Sentence(index, *sentence.span())
        for index, text in enumerate(passages)
        for sentence in SENTENCE.finditer(text)
    ]


def clues(question: str, sentences: Sequence[str]) -> Clues:
    asked, *told = terms_of([question, *sentences])
    asked = asked[:_MOST_TERMS]
    topic = [term for term in asked if term not in _COMMON]
    words = _matches(topic, told)
    prefixes = _matches([t[:_PREFIX] for t in topic], ([t[:_PREFIX] for t in own] for own in told))
    pairs = _matches(pairwise(asked), map(pairwise, told))
    before = _shifted(words, 1)
    nearby = reduce(numpy.logical_or, (_shifted(words, steps) for steps in range(-4, 5)))
    refers_back = numpy.array([bool(_REFERS_BACK.match(text)) for text in sentences])
    found = {
        "words": _share(words, words),
        "rarity": numpy.sqrt(words @ _rarity(words)),
        "prefixes": _share(prefixes, prefixes),
        "pairs": numpy.sqrt(pairs @ _rarity(pairs)),
        "function words": _matches([t for t in asked if t in _COMMON], told).sum(1),
        "words before": _share(before, words),
        "new words before": _share(before > words, words),
        "words referred to": _share(before > words, words) * refers_back,
        "words after": _share(_shifted(words, -1), words),
        "words nearby": _share(nearby, words),
        "length": numpy.log1p([len(own) for own in told]),
    }
    for kind, (wanted, sign) in _KINDS.items():
        asks = re.search(wanted, question.lower())
        found[kind] = numpy.array([bool(asks and re.search(sign, text)) for text in sentences])
    return found


def _matches(wanted: Iterable[Hashable], sentences: Iterable[Iterable[Hashable]]) -> numpy.ndarray:
    """(sentences, distinct wanted): true where the sentence has it."""
    columns = list(dict.fromkeys(wanted))
    cells, count = bytearray(), 0
    for own in map(set, sentences):
        cells.extend(map(own.__contains__, columns))
        count += 1
    return numpy.frombuffer(cells, bool).reshape(count, len(columns))


def _rarity(matches: numpy.ndarray) -> numpy.ndarray:
    """Inverse document frequency, among these sentences."""
    return numpy.log((len(matches) + 1) / (matches.sum(0) + 0.5), dtype=numpy.float32)


def _share(found: numpy.ndarray, matches: numpy.ndarray) -> numpy.ndarray:
    """Of the question's words, by their rarity."""
    rarity = _rarity(matches)
    return found @ rarity / max(rarity.sum(), 1e-6)


def _shifted(matches: numpy.ndarray, steps: int) -> numpy.ndarray:
    """For each sentence, those of the one that is `steps` before it."""
    padding = numpy.zeros((abs(steps), matches.shape[1]), bool)  # `numpy.pad` is slow
    return numpy.concatenate([padding, matches, padding])[abs(steps) - steps :][: len(matches)]
