"""A SQLite database that can only be read, one SELECT at a time, within limits."""

import math
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from qa_plugin.core.errors import InputError, first_line, readable
from qa_plugin.formats.triples import triples_in

MAX_SECONDS, MAX_ROWS, MAX_CHARACTERS = 2.0, 10_000, 10_000_000  # of one query and its result
TRIPLE_COLUMNS = ["subject", "relation", "object"]

Value = str | int | float | None

_SQLITE_HEADER = b"SQLite format 3\0"
_RECURSIVE = 33  # the action of a recursive WITH
_READING = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, _RECURSIVE
_REFUSED_FUNCTIONS = "load_extension", "randomblob", "zeroblob"
_STEPS_BETWEEN_CLOCKS = 20_000


class Query(NamedTuple):
    """`sql` has a ? for each of the `values`."""

    sql: str
    values: Sequence[Value] = ()


class Table(NamedTuple):
    """What a query gave. It is `truncated` at the limits on rows and characters."""

    columns: list[str]
    rows: list[tuple[Value, ...]]
    truncated: bool


class QueryError(Exception):
    """A query is faulty, is not allowed, or takes too long."""


class Database:
    """A SQLite file, or a TSV file of triples, which becomes the table `triples` in memory."""

    def __init__(self, path: Path) -> None:
        self._path, self._turn = path, threading.Lock()
        with readable(path), path.open("rb") as file:
            is_sqlite = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
        with self._faults_as_the_files():
            self._connection = _read_only(path) if is_sqlite else _of_triples(path)
            self._connection.text_factory = lambda text: text.decode(errors="replace")
            self._connection.execute("PRAGMA query_only = ON")
            self.tables, self.views = self._columns("table"), self._columns("view")
        if not self.tables:
            raise InputError(f"{path}: there are no tables in it")
        self._connection.set_authorizer(_allow_reading)
        if sys.version_info >= (3, 11):
            self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_CHARACTERS)

    @property
    def has_triples(self) -> bool:
        return set(TRIPLE_COLUMNS) <= set(self.tables.get("triples", ()))

    def run(self, query: Query) -> Table:
        """For any text at all. Raises a `QueryError` unless it is one SELECT that ends in time."""
        with self._turn:
            deadline = time.monotonic() + MAX_SECONDS
            self._connection.set_progress_handler(
                lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCKS
            )
            try:
                return _table(self._connection.execute(*query))
            except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError) as error:
                if "locked" in str(error):  # no fault of the query's
                    raise InputError(f"{self._path}: cannot be read: {error}") from None
                raise QueryError(first_line(error)) from None
            finally:
                self._connection.set_progress_handler(None, 0)

    def scan(self, sql: str) -> list[Any]:
        """All the rows of a query of our own, however long they take."""
        with self._turn, self._faults_as_the_files():
            return self._connection.execute(sql).fetchall()

    def _columns(self, kind: str) -> dict[str, list[str]]:
        """By table, in lower case. A virtual table needs more rights than reading, so is left."""
        listed = self._connection.execute(
            "SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c"
            " WHERE t.type = ? AND t.name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
            " AND t.sql NOT LIKE 'CREATE VIRTUAL%'",
            [kind],
        )
        columns: dict[str, list[str]] = {}
        for table, column in listed:
            columns.setdefault(lower_name(table), []).append(lower_name(column))
        return columns

    @contextmanager
    def _faults_as_the_files(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"{self._path}: cannot be read: {first_line(error)}") from None


def lower_name(name: str) -> str:
    """SQLite ignores the case of a name's ASCII letters, and of no others."""
    return name.encode().lower().decode()


def quoted(text: str, mark: str) -> str:
    """A name between ", or a text between '."""
    return mark + text.replace(mark, 2 * mark) + mark


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)


def _of_triples(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    with connection:
        connection.execute("CREATE TABLE triples (subject TEXT, relation TEXT, object TEXT)")
        added = connection.executemany("INSERT INTO triples VALUES (?, ?, ?)", triples_in(path))
        if added.rowcount < 1:
            raise InputError(f"{path}: there are no triples in it")
        connection.execute("CREATE INDEX forward ON triples (subject, relation, object)")
        connection.execute("CREATE INDEX backward ON triples (object, relation, subject)")
    return connection


def _allow_reading(action: int, _: Any, name: Any, *__: Any) -> int:
    refused = action == sqlite3.SQLITE_FUNCTION and name in _REFUSED_FUNCTIONS
    return sqlite3.SQLITE_OK if action in _READING and not refused else sqlite3.SQLITE_DENY


def _table(cursor: sqlite3.Cursor) -> Table:
    if not cursor.description:
        raise ValueError("it is no SELECT")
    columns, characters = [column[0] for column in cursor.description], 0
    rows: list[tuple[Value, ...]] = []
    try:
        for row in cursor:
            characters += sum(len(value) for value in row if isinstance(value, str))
            if len(rows) == MAX_ROWS or characters > MAX_CHARACTERS:
                return Table(columns, rows, truncated=True)
            rows.append(tuple(map(_as_json, row)))
    finally:
        cursor.close()  # or its lock would keep the file's owner from writing
    return Table(columns, rows, truncated=False)


def _as_json(value: Any) -> Value:
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    return str(value) if isinstance(value, float) and math.isinf(value) else value
