"""
Paths through triples, as forms: a mention, then up to three steps. The step `>author` goes from
subjects to their authors, and `<author` back. `others` leaves out where the path began:

    (0, ">author", "<author", "others")    the other books by the author of mention 0

They can be found from a question's answers alone, so nobody has to write a query.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Optional

from qa_plugin.knowledge.database import Query, Value
from qa_plugin.knowledge.sql import Form, literal
from qa_plugin.knowledge.values import Mention

MAX_HOPS = 3
MAX_FORMS = 16  # of one question. The shortest are kept
FORWARD, BACKWARD, OTHERS = ">", "<", "others"

Nodes = set[Value]
Parts = list[Nodes]  # a union that is not formed, since one genre may lead to thousands of films


def is_path(form: Form) -> bool:
    return bool(form) and isinstance(form[0], int)


def path_query(form: Form, mentions: Sequence[Mention]) -> Optional[tuple[Query, str]]:
    """To run and to show, as `sql.query_of` gives them. None if the form is no whole path."""
    mention, steps = mentions[int(form[0])], form[1:]
    if not steps or steps[0] == OTHERS or not all(map(_is_step, steps)):
        return None
    # A value that lacks the relation is still asked about, and the answer is that there is none.
    starts = mention.spellings.get(str(steps[0])) or next(iter(mention.spellings.values()))
    uses = 1 + steps.count(OTHERS)
    bound = _select(steps, ", ".join("?" * len(starts)))
    return Query(bound, starts * uses), _select(steps, ", ".join(map(literal, starts)))


def _is_step(token: str | int) -> bool:
    return token == OTHERS or (str(token)[0] in FORWARD + BACKWARD and len(str(token)) > 1)


def _select(steps: Form, starts: str) -> str:
    sql, end = starts, ""
    for step in map(str, steps):
        if step == OTHERS:
            sql += f" AND {end} NOT IN ({starts})"
        else:
            start, end = ("subject", "object") if step[0] == FORWARD else ("object", "subject")
            relation = literal(step[1:])
            sql = f"SELECT {end} FROM triples WHERE relation = {relation} AND {start} IN ({sql})"
    return sql.replace("SELECT", "SELECT DISTINCT", 1)


class Graph:
    """The triples in memory, for trying many paths quickly."""

    def __init__(self, triples: Iterable[tuple[Value, str, Value]]) -> None:
        self._next: dict[Value, dict[str, Nodes]] = {}
        for subject, relation, value in triples:
            self._next.setdefault(subject, {}).setdefault(FORWARD + relation, set()).add(value)
            self._next.setdefault(value, {}).setdefault(BACKWARD + relation, set()).add(subject)

    def forms(self, mentions: Sequence[Mention], answers: Sequence[Collection[str]]) -> list[Form]:
        """The paths that give all the answers and no more. Each answer is its spellings."""
        allowed: Nodes = {spelling for answer in answers for spelling in answer}
        last_steps = self._last_steps(answers)
        found: list[Form] = []
        for index, mention in enumerate(mentions):
            for path, reached in self._ends(mention, last_steps, allowed):
                if not any(map(reached.isdisjoint, answers)):
                    found.append((index, *path))
        return sorted(found, key=lambda form: (len(form), form))[:MAX_FORMS]

    def _last_steps(self, answers: Sequence[Collection[str]]) -> dict[str, Parts]:
        """The steps that lead to every answer, each with nodes of which a path must pass one."""
        turned = {FORWARD: BACKWARD, BACKWARD: FORWARD}
        back = [self._onward(set(answer)) for answer in answers]
        return {
            turned[step[0]] + step[1:]: min((own[step] for own in back), key=_size)
            for step in back[0]
            if all(step in own for own in back)
        }

    def _ends(
        self, mention: Mention, last_steps: dict[str, Parts], allowed: Nodes
    ) -> Iterator[tuple[tuple[str, ...], Nodes]]:
        """Each path from the mention that stays within `allowed`, and what it reaches."""
        for first, starts in mention.spellings.items():
            begun = set(starts)
            after_one = set().union(*self._onward(begun).get(first, ()))
            if first in last_steps and after_one <= allowed:
                yield (first,), after_one
            for second, parts in self._onward(after_one).items():
                thirds = [step for step, before in last_steps.items() if _meet(parts, before)]
                for path, left_out in ((first, second), set()), ((first, second, OTHERS), begun):
                    if second in last_steps and all(n in allowed for n in _all(parts, left_out)):
                        yield path, set(_all(parts, left_out))
                    for third in thirds:
                        if reached := self._step_within(_all(parts, left_out), third, allowed):
                            yield (*path, third), reached

    def _onward(self, nodes: Nodes) -> dict[str, Parts]:
        """Where each step leads."""
        reached: dict[str, Parts] = {}
        for node in nodes:
            for step, neighbours in self._next.get(node, {}).items():
                reached.setdefault(step, []).append(neighbours)
        return reached

    def _step_within(self, nodes: Iterable[Value], step: str, allowed: Nodes) -> Nodes:
        """Empty as soon as it leads outside, which for a wrong path is nearly at once."""
        reached: Nodes = set()
        for node in nodes:
            if neighbours := self._next[node].get(step):
                if not neighbours <= allowed:
                    return set()
                reached |= neighbours
        return reached


def _all(parts: Parts, left_out: Nodes) -> Iterator[Value]:
    return (node for part in parts for node in part if node not in left_out)


def _meet(parts: Parts, others: Parts) -> bool:
    return any(not part.isdisjoint(other) for part in parts for other in others)


def _size(parts: Parts) -> int:
    return sum(map(len, parts))
