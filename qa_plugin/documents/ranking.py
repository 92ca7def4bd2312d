"""From a question to the few passages that are worth reading: BM25, then a reranker."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from more_itertools import unique_everseen

from qa_plugin.documents.excerpts import continued, matching_rows
from qa_plugin.documents.index import Index
from qa_plugin.documents.labels import in_context
from qa_plugin.documents.questions import Wanted, keywords, wanted_by
from qa_plugin.documents.types import DocumentPassage

Rerank = Callable[[str, Sequence[str]], list[float]]  # a logit for each text

# Reranking takes most of an answer's time, so it goes in rounds. Each is how many of BM25's best
# it has seen by then, and the logit that makes it needless to see more.
ROUNDS = (6, 6.0), (12, 2.0), (30, 0.0)
BM25_WEIGHT = 0.15  # beside the reranker's logit
FAR_BEHIND = 7.0  # the best passage: one that is could not win


class Ranked(NamedTuple):
    """`relevance` is the reranker's logit, and `lag` how far it ranks behind the best."""

    passage: DocumentPassage
    relevance: float
    lag: float


class Found(NamedTuple):
    """The best first. `unknown` is the share of the keywords that no document has, by rarity."""

    ranked: list[Ranked]
    unknown: float


def find(index: Index, rerank: Rerank, question: str, count: int) -> Found:
    """At most `count` passages, and none if none shares a keyword with the question."""
    most = max(count, ROUNDS[-1][0])
    rarities = {term: index.postings.rarity(term) for term in keywords(question)}
    hits = (
        (row, bm25, matching_rows(index.passages[row], rarities))
        for row, bm25 in index.search(question, 3 * most)  # some may be copies
    )
    distinct = unique_everseen(hits, key=lambda hit: (hit[2].headings, hit[2].text))
    if not (candidates := list(islice(distinct, most))):
        return Found([], 1.0)
    rows, bm25s, passages = zip(*candidates, strict=True)

    logits: list[float] = []
    for seen, enough in ROUNDS:
        logits += rerank(question, list(map(in_context, passages[len(logits) : max(seen, count)])))
        if max(logits) >= enough:
            break
    scores = [logit + BM25_WEIGHT * bm25 for logit, bm25 in zip(logits, bm25s, strict=False)]

    ranked = []
    for place in sorted(range(len(scores)), key=lambda place: -scores[place])[:count]:
        passage, next_row, lag = passages[place], rows[place] + 1, max(scores) - scores[place]
        if wanted_by(question) in (Wanted.LIST, Wanted.STEPS) and next_row < len(index.passages):
            passage = continued(passage, index.passages[next_row])
        if lag < FAR_BEHIND:
            ranked.append(Ranked(passage, logits[place], lag))
    unknown = sum(rarity for term, rarity in rarities.items() if term not in index.postings)
    return Found(ranked, unknown / sum(rarities.values()))
