"""
SQL as a *form*, which is what the parser learns to write: tokens, among which a number stands for
one of the question's mentions. Queries that differ only in case, spacing or aliases get one form.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Optional

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.knowledge.database import Query, Value, lower_name, quoted
from qa_plugin.knowledge.values import NUMBER, Mention, key_of, number_in

Form = tuple[str | int, ...]
Beam = list[tuple[Form, float]]  # with their probabilities, the likeliest first

_DIALECT = "sqlite"


def is_sql(form: Form) -> bool:
    """And not a path, which opens with a mention, or the empty form, which abstains."""
    return bool(form) and isinstance(form[0], str)


@lru_cache(maxsize=10_000)
def tokens_of(sql: str) -> tuple[str, ...]:
    """Raises an `InputError` unless it is one SELECT."""
    try:
        statements = [each for each in sqlglot.parse(sql, _DIALECT) if _is_statement(each)]
        if len(statements) != 1 or not isinstance(tree := statements[0], exp.Query):
            raise InputError("the query must be one SELECT")
        for name in tree.find_all(exp.Identifier):
            if not name.quoted:
                name.set("this", lower_name(name.name))
        for select in list(tree.find_all(exp.Select)):
            _drop_aliases(select)
        for join in tree.find_all(exp.Join):
            if join.kind == "CROSS":  # as sqlglot reads a comma. It would fix SQLite's order
                join.set("kind", None)
        text = tree.sql(_DIALECT, comments=False)
        tokens = sqlglot.tokenize(text, _DIALECT)
    except (SqlglotError, RecursionError) as error:
        raise InputError(f"the query is not SQL: {first_line(error)}") from None
    return tuple(text[token.start : token.end + 1] for token in tokens)


def form_of(tokens: Sequence[str], mentions: Sequence[Mention], names: Collection[str]) -> Form:
    """SQLite takes a text between double quotes as a value, unless it is one of the `names`."""

    def mention_of(token: str) -> Optional[int]:
        is_text = token[0] == "'" or (token[0] == '"' and lower_name(token[1:-1]) not in names)
        key, number = key_of(token) if is_text and "%" not in token else None, number_in(token)
        for index, mention in enumerate(mentions):
            if mention.key == key or [number] == mention.spellings.get(NUMBER):
                return index
        return None

    return tuple(token if (index := mention_of(token)) is None else index for token in tokens)


def query_of(form: Form, mentions: Sequence[Mention]) -> tuple[Query, str]:
    """To run, with the question's values bound; and to show, with them written in."""
    values = {
        position: _spelling(mentions[token], form[:position])
        for position, token in enumerate(form)
        if isinstance(token, int)
    }
    bound = ["?" if position in values else str(token) for position, token in enumerate(form)]
    shown = [literal(values[i]) if i in values else token for i, token in enumerate(bound)]
    return Query(_joined(bound), list(values.values())), _joined(shown)


def literal(value: Value) -> str:
    return quoted(value, "'") if isinstance(value, str) else str(value)


def _spelling(mention: Mention, before: Form) -> Value:
    """As the column last named stores it, which is nearly always the one it is compared with."""
    by_column = {place.rpartition(".")[2]: own[0] for place, own in mention.spellings.items()}
    for token in reversed(before[-4:]):
        if (column := lower_name(str(token).strip('"'))) in by_column:
            return by_column[column]
    return by_column.get(NUMBER, next(iter(by_column.values())))


def _joined(tokens: Sequence[str]) -> str:
    text, previous = "", "("
    for token in tokens:
        is_call = token == "(" and previous in ("AVG", "COUNT", "MAX", "MIN", "SUM")
        tight = is_call or previous in ("(", ".") or token in (")", ",", ".")
        text, previous = text + ("" if tight else " ") + token, token
    return text


def _is_statement(tree: object) -> bool:
    return tree is not None and not isinstance(tree, exp.Semicolon)


def _drop_aliases(select: exp.Select) -> None:
    """Each table goes by its own name, and a lone table's columns need none."""
    sources = _sources(select)
    columns = [(column, _owner(column)) for column in select.find_all(exp.Column) if column.table]
    own = [(column, owner) for column, owner in columns if any(owner is s for s in sources)]
    inside = {id(node) for node in select.walk()}
    reaches_out = any(id(owner) not in inside for _, owner in columns)
    if reaches_out or any(column.parent_select is not select for column, _ in own):
        return  # in a correlated query, one name could hide another
    outputs = {output.alias for output in select.expressions}
    uses: Counter[str] = Counter()
    for source in sources:
        name = source.this if isinstance(source.this, exp.Identifier) else exp.to_identifier("t")
        uses[table := name.name] += 1
        if uses[table] > 1:
            name = exp.to_identifier(f"{table}_{uses[table]}")
        needs_alias = name is not source.this
        source.set("alias", exp.TableAlias(this=name.copy()) if needs_alias else None)
        for column, owner in own:
            if owner is source:
                alone = len(sources) == 1 and column.name not in outputs
                column.set("table", None if alone else name.copy())


def _sources(select: exp.Select) -> list[exp.Expression]:
    clauses = select.find_all(exp.From, exp.Join)
    return [clause.this for clause in clauses if clause.parent is select]


def _owner(column: exp.Column) -> Optional[exp.Expression]:
    """The table or subquery that a column's qualifier names."""
    select = column.parent_select
    while select:
        for source in _sources(select):
            if lower_name(source.alias_or_name) == lower_name(column.table):
                return source
        select = select.parent_select
    return None
