"""From the forms that the parser found to a ranked result, and whether that is right."""

from collections.abc import Iterable, Sequence

from qa_plugin.formats.queries import Gold
from qa_plugin.knowledge.base import KnowledgeBase, Outcome
from qa_plugin.knowledge.database import Value
from qa_plugin.knowledge.paths import FORWARD, is_path
from qa_plugin.knowledge.sql import Beam, Form, form_of, query_of, tokens_of
from qa_plugin.knowledge.values import Mention, key_of
from qa_plugin.knowledge.wording import text_of, worded

Json = dict[str, object]

_WORTH_RUNNING = 0.01  # times the probability of the best form that ran


def ranked_answers(
    base: KnowledgeBase,
    beam: Beam,
    mentions: Sequence[Mention],
    abstain_below: float,
) -> list[Json]:
    """
    Forms that give the same rows add their probabilities up.
    The answer is empty if the empty form wins, or if no rows reach `abstain_below`; with 0,
    only if no form runs.
    """
    by_rows: dict[frozenset[object], Json] = {}
    scores: dict[frozenset[object], float] = {}
    for form, probability in beam:
        if probability < _WORTH_RUNNING * max(scores.values(), default=0):
            break
        if form and (outcome := base.run(form, mentions)):
            rows = frozenset(outcome.table.rows)
            scores[rows] = scores.get(rows, 0) + probability
            if rows not in by_rows:
                by_rows[rows] = _answer(outcome, form, mentions)
    ranking = sorted(scores, key=scores.__getitem__, reverse=True)
    answers = [{**by_rows[rows], "score": min(1.0, scores[rows])} for rows in ranking]
    best, of_silence = max(scores.values(), default=0), dict(beam).get((), 0)
    if not answers or (abstain_below and best < max(abstain_below, of_silence)):
        silence = {"answer": "", "rows": [], "columns": [], "truncated": False, "query": None}
        answers.insert(0, {**silence, "score": max(0.0, 1 - sum(scores.values()))})
    return answers


def grades(
    base: KnowledgeBase, result: dict, gold: Gold, mentions: Sequence[Mention]
) -> dict[str, bool]:
    """Rows are compared as sets. A gold query that does not run counts against the parser."""
    answered = bool(result["answer"]) and not result["truncated"]
    if gold.query:
        table = base.gold_table(gold)
        right = table is not None and set(table.rows) == set(map(tuple, result["rows"]))
        _, sql = query_of(form_of(tokens_of(gold.query), mentions, base.names), mentions)
        return {"accuracy": answered and right, "same_query": result["query"] == sql}
    if not gold.answers:
        return {"accuracy": not result["rows"]}
    given, wanted = _keys(row[0] for row in result["rows"]), set(_keys(gold.answers))
    first_is_right = bool(given) and given[0] in wanted
    return {"accuracy": answered and set(given) == wanted, "first_answer": first_is_right}


def _keys(values: Iterable[Value]) -> list[str]:
    return [key_of(text) or text for text in map(text_of, values)]


def _answer(outcome: Outcome, form: Form, mentions: Sequence[Mention]) -> Json:
    fact = None
    if is_path(form) and len(form) == 2 and (step := str(form[1]))[0] == FORWARD:
        subjects = mentions[int(form[0])].spellings.get(step)
        fact = (subjects[0], step[1:]) if subjects else None
    table = outcome.table
    return {
        "answer": worded(table, fact),
        "rows": list(map(list, table.rows)),
        "columns": table.columns,
        "truncated": table.truncated,
        "query": outcome.sql,
    }
