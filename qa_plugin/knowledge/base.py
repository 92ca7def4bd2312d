"""A database with all that is derived from it, made again whenever its file changes."""

import os
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Optional

from qa_plugin.core.errors import InputError, located
from qa_plugin.formats.queries import Gold
from qa_plugin.knowledge.database import TRIPLE_COLUMNS, Database, Query, QueryError, Table, quoted
from qa_plugin.knowledge.paths import BACKWARD, FORWARD, OTHERS, Graph, is_path, path_query
from qa_plugin.knowledge.sql import Form, form_of, query_of, tokens_of
from qa_plugin.knowledge.values import DATE, MAX_VALUE_CHARACTERS, NUMBER, Mention, ValueIndex

_opening = threading.Lock()


class Outcome(NamedTuple):
    """A form that ran: its SQL as it is shown, and what that gave."""

    sql: str
    table: Table


class KnowledgeBase:
    """It finds a question's values, turns gold into forms, and runs forms."""

    def __init__(self, path: Path) -> None:
        self.database = database = Database(path)
        self.steps: list[str] = []
        if database.has_triples:
            relations = database.scan("SELECT DISTINCT relation FROM triples ORDER BY 1")
            self.steps = [f"{way}{name}" for (name,) in relations for way in (FORWARD, BACKWARD)]
        schema = database.tables | database.views
        self.names = {*schema, *(column for columns in schema.values() for column in columns)}
        self.columns = [f"{table}.{column}" for table in schema for column in schema[table]]
        with located(path):
            self.values = ValueIndex(self._texts())

    @property
    def places(self) -> list[str]:
        """All where a value can be."""
        return [NUMBER, DATE, *self.columns, *self.steps]

    @property
    def path_tokens(self) -> list[str]:
        return [*self.steps, OTHERS] if self.steps else []

    def forms(self, gold: Gold, mentions: Sequence[Mention]) -> list[Form]:
        """Those that give the gold rows. No answers at all ask for the empty form: abstaining."""
        if gold.query:
            runs = self.gold_table(gold) is not None
            return [form_of(tokens_of(gold.query), mentions, self.names)] if runs else []
        if not gold.answers:
            return [()]
        if not self.steps:
            return []
        return self._graph.forms(mentions, [{a, *self.values.spellings(a)} for a in gold.answers])

    def run(self, form: Form, mentions: Sequence[Mention]) -> Optional[Outcome]:
        """None if it does not run."""
        written = (path_query if is_path(form) else query_of)(form, mentions)
        table = self._table(written[0]) if written else None
        return Outcome(written[1], table) if written and table else None

    def gold_table(self, gold: Gold) -> Optional[Table]:
        return self._table(Query(gold.query or ""))

    def _table(self, query: Query) -> Optional[Table]:
        try:
            return self.database.run(query)
        except QueryError:
            return None

    @cached_property
    def _graph(self) -> Graph:
        as_text = ", ".join(f"CAST({end} AS TEXT)" for end in TRIPLE_COLUMNS)
        return Graph(
            row for row in self.database.scan(f"SELECT {as_text} FROM triples") if all(row)
        )

    def _texts(self) -> Iterator[tuple[str, str]]:
        """Each place with each of its distinct texts."""
        short = f"length({{0}}) <= {MAX_VALUE_CHARACTERS}"
        for table, columns in self.database.tables.items():
            if table == "triples" and self.steps:
                places = {step: step for step in self.steps}  # one string each, and not one a row
                for way, end in ((FORWARD, "subject"), (BACKWARD, "object")):
                    sql = f"SELECT DISTINCT {end}, relation FROM triples WHERE {short.format(end)}"
                    for text, relation in self.database.scan(sql):
                        yield places.get(f"{way}{relation}", ""), str(text)
                continue
            for column in columns:
                place, name, source = f"{table}.{column}", quoted(column, '"'), quoted(table, '"')
                texts = f"typeof({name}) = 'text' AND {short.format(name)}"
                for (text,) in self.database.scan(
                    f"SELECT DISTINCT {name} FROM {source} WHERE {texts}"
                ):
                    yield place, text


def knowledge_base(path: Path) -> KnowledgeBase:
    """As the file is now. While it stays the same, this costs next to nothing."""
    if not path.is_file():
        raise InputError(
            f"{path}: the database is missing; "
            """if it has moved, give the override {"model.database": "PATH"}"""
        )
    # SQLite may keep the newest rows in a log beside the file.
    files = [file.stat() for file in (path, Path(f"{path}-wal")) if file.exists()]
    stamp = tuple((s.st_ino, s.st_size, s.st_mtime_ns) for s in files if s.st_size)
    with _opening:
        return _opened(path, stamp, os.getpid())  # a connection must not cross a fork


@lru_cache(maxsize=2)
def _opened(path: Path, stamp: object, process: int) -> KnowledgeBase:
    return KnowledgeBase(path)
