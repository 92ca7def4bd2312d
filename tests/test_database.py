"""The database, its values and the forms, without a model."""

import itertools
import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from qa_plugin import InputError
from qa_plugin.formats.queries import Gold
from qa_plugin.knowledge import database
from qa_plugin.knowledge.base import knowledge_base
from qa_plugin.knowledge.database import Database, Query, QueryError, Table
from qa_plugin.knowledge.lessons import Lesson
from qa_plugin.knowledge.nesting import Phrases
from qa_plugin.knowledge.results import ranked_answers
from qa_plugin.knowledge.sql import tokens_of
from qa_plugin.knowledge.values import ValueIndex, words_of
from qa_plugin.knowledge.wording import worded
from qa_plugin.nn.decode.lexicon import Lexicon
from tests.support import FIXTURES, real_data

pytestmark = pytest.mark.classic

SAMPLE = FIXTURES / "knowledge_base"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def made(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return knowledge_base(path)


def by_form(base, question, sql):
    """What a query gives once it has become a form."""
    mentions = base.values.mentions(question)
    (form,) = base.forms(Gold(sql), mentions)
    return base.run(form, mentions)


@pytest.mark.parametrize("name", ["trails.sqlite", "trails.tsv"])
@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM {table}",
        "DROP TABLE {table}",
        "CREATE TEMP TABLE copy AS SELECT 1",
        "WITH one AS (SELECT 1) INSERT INTO {table} SELECT * FROM {table} RETURNING 1",
        "SELECT 1; DELETE FROM {table}",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/new.db'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "BEGIN EXCLUSIVE",
        "SELECT load_extension('{folder}/new')",
        "SELECT zeroblob(900000000)",
        "SELECT '\0'",
        "-- nothing",
    ],
)
def test_nothing_but_a_select_runs(tmp_path, name, sql):
    path = tmp_path / name
    opened = Database(shutil.copy(SAMPLE / name, path))
    everything = Query(f"SELECT * FROM {(table := min(opened.tables))}")
    before = opened.run(everything)
    with pytest.raises(QueryError):
        opened.run(Query(sql.format(table=table, folder=tmp_path)))
    assert opened.run(everything) == before
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == (SAMPLE / name).read_bytes()


def test_a_query_ends_at_the_limits_on_time_and_rows(monkeypatch):
    opened = Database(SAMPLE / "trails.sqlite")
    table = opened.run(Query(ENDLESS + "SELECT i FROM n"))
    assert table.truncated and len(table.rows) == database.MAX_ROWS
    assert worded(table).startswith("There are more than 10,000 rows: 1; 2")
    monkeypatch.setattr(database, "MAX_SECONDS", 0.05)
    with pytest.raises(QueryError, match="interrupted"):
        opened.run(Query(ENDLESS + "SELECT COUNT(*) FROM n"))
    assert opened.run(Query("SELECT COUNT(*) FROM park")).rows == [(6,)]


def test_a_value_that_looks_like_sql_is_bound_and_stays_text(tmp_path):
    name = "x'); DROP TABLE t; --"
    script = (
        "CREATE TABLE t (name, n); INSERT INTO t VALUES ('x''); DROP TABLE t; --', 7), ('y', 8)"
    )
    base, sent = made(tmp_path / "t.db", script), []
    (form,) = base.forms(Gold("SELECT n FROM t WHERE name = 'y'"), base.values.mentions("y"))
    run, base.database.run = base.database.run, lambda query: sent.append(query) or run(query)
    outcome = base.run(form, base.values.mentions(name))
    assert sent == [("SELECT n FROM t WHERE name = ?", [name])]
    assert outcome.table.rows == run(Query(outcome.sql)).rows == [(7,)]


@pytest.mark.parametrize("sql", ["DELETE FROM t", "SELECT 1; SELECT 2", "SELECT (", "hello there"])
def test_a_training_query_must_be_one_select(sql):
    with pytest.raises(InputError, match=r"one SELECT|not SQL"):
        tokens_of(sql)


def test_case_spacing_and_aliases_make_no_other_form():
    plain = tokens_of("select name from trail where km > 3")
    assert tokens_of("SELECT T1.Name\n FROM Trail AS T1 WHERE t1.KM>3; -- long ones") == plain


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a.name FROM trail a, trail b WHERE a.park = b.park AND b.name = 'Heron Loop'",
        'SELECT "name" FROM trail WHERE "park" = "Alder Vale" AND km > 3.5',
        "SELECT name FROM trail a WHERE km = (SELECT MAX(km) FROM trail b WHERE b.park = a.park)",
        "SELECT name FROM trail WHERE km > (SELECT AVG(km) FROM trail b WHERE b.park = trail.park)",
        "SELECT -x.km AS km FROM trail x ORDER BY x.km LIMIT 2",
        "SELECT d.n FROM (SELECT COUNT(*) AS n FROM trail GROUP BY grade) d",
        "WITH big AS (SELECT p.* FROM park p WHERE hectares > 99) SELECT b.name FROM big b",
        "SELECT t.name FROM park p LEFT JOIN trail t ON t.park = p.name UNION SELECT 'Heron Loop'",
        "SELECT name FROM trail WHERE name LIKE '%Heron Loop%' OR grade IS NOT NULL AND km < -2",
    ],
)
def test_a_form_gives_the_rows_of_its_query(sql):
    base = knowledge_base(SAMPLE / "trails.sqlite")
    with closing(sqlite3.connect(SAMPLE / "trails.sqlite")) as connection:
        outcome = by_form(base, "heron loop, ALDER VALE or 3.5", sql)
        expected = sorted(connection.execute(sql))
        assert sorted(outcome.table.rows) == sorted(connection.execute(outcome.sql)) == expected


def test_every_form_of_geoquery_gives_the_rows_of_its_query():
    folder = real_data("knowledge_base/geoquery")
    base = knowledge_base(folder / "geography.sqlite")
    for line in map(json.loads, (folder / "train.jsonl").read_text().splitlines()):
        if table := base.gold_table(Gold(line["query"])):
            assert set(by_form(base, *line.values()).table.rows) == set(table.rows)


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("Where is ST LOUIS?", ["St. Louis"]),
        ("zoe's films", ["Zoë"]),
        ("who made c++?", ["C++"]),
        ("who made C?", ["C"]),
        ("over 1,500.5 or -3", [1500.5, -3]),
        ("北京在哪里", ["北京"]),
        ("nothing here", []),
    ],
)
def test_values_are_found_as_people_type_them(question, values):
    index = ValueIndex(("t.c", text) for text in ["St. Louis", "Zoë", "C", "C++", "C#", "北京"])
    found = [own for mention in index.mentions(question) for own in mention.spellings.values()]
    assert found == [[value] for value in values]


def test_a_value_is_bound_as_the_compared_column_spells_it(tmp_path):
    script = "CREATE TABLE t (tag, name); INSERT INTO t VALUES ('oak', 'Elm'), ('elm', 'Oak')"
    base = made(tmp_path / "t.db", script)
    outcome = by_form(base, "OAK", "SELECT tag FROM t WHERE name = 'Oak'")
    assert outcome.table.rows == [("elm",)]


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_paths_that_running_every_one_finds(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("qa_plugin.knowledge.paths.MAX_FORMS", 10_000)
    draw, nodes = random.Random(seed), "abcdefgh"
    facts = {(draw.choice(nodes), draw.choice("rs"), draw.choice(nodes)) for _ in range(16)}
    (tmp_path / "t.tsv").write_text("".join("\t".join(fact) + "\n" for fact in facts))
    base = knowledge_base(tmp_path / "t.tsv")
    mentions = base.values.mentions(min(facts)[0])
    paths = [p for hops in (1, 2, 3) for p in itertools.product(base.steps, repeat=hops)]
    paths += [(*path[:2], "others", *path[2:]) for path in paths if path[1:]]
    by_answers = {}
    for path in paths:
        rows = base.run((0, *path), mentions).table.rows
        by_answers.setdefault(tuple(sorted(answer for (answer,) in rows)), set()).add((0, *path))
    by_answers.pop((), None)
    assert len(by_answers) > 2
    for answers, forms in by_answers.items():
        assert set(base.forms(Gold(None, answers), mentions)) == forms


def test_triples_as_a_spreadsheet_saves_them_and_a_faulty_line(tmp_path):
    saved = '\ufeffSubject\tRelation\tObject\r\n"The ""A"" Way" \tin\tB\t\r\n\r\n"Al" Bo\tin\tC\r\n'
    (tmp_path / "t.tsv").write_text(saved, "utf-8", newline="")
    rows = Database(tmp_path / "t.tsv").run(Query("SELECT subject, object FROM triples")).rows
    assert sorted(rows) == [('"Al" Bo', "C"), ('The "A" Way', "B")]
    (tmp_path / "t.tsv").write_text("object\tsubject\trelation\nB\tA\tin\n")
    assert Database(tmp_path / "t.tsv").run(Query("SELECT * FROM triples")).rows == [
        ("A", "in", "B")
    ]
    (tmp_path / "t.tsv").write_text("a\tb\tc\na,b,c\n")
    with pytest.raises(InputError, match=r"t\.tsv, line 2: it must have a subject"):
        Database(tmp_path / "t.tsv")


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "cut.db").write_bytes((SAMPLE / "trails.sqlite").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.db: cannot be read"):
        knowledge_base(tmp_path / "cut.db")


def test_the_best_form_that_runs_answers_and_equal_rows_add_up():
    base = knowledge_base(SAMPLE / "trails.sqlite")
    forms = map(tokens_of, ["SELECT nothing_", "SELECT 6", "SELECT 7", "SELECT COUNT(*) FROM park"])
    beam = [*zip(forms, [0.4, 0.2, 0.2, 0.1], strict=True), ((), 0.05)]
    ranked = [(a["rows"], a["score"]) for a in ranked_answers(base, beam, [], 0.05)]
    assert ranked == [([[6]], pytest.approx(0.3)), ([[7]], 0.2)]
    assert ranked_answers(base, beam, [], 0.5)[0]["answer"] == ""
    assert ranked_answers(base, [((), 0.9), beam[1]], [], 0.05)[0]["answer"] == ""
    assert ranked_answers(base, [((), 0.9), beam[1]], [], 0)[0]["answer"] == "It is 6."


def test_one_question_is_nested_in_another(monkeypatch):
    monkeypatch.setattr("qa_plugin.knowledge.nesting._NESTED", 1)
    base = knowledge_base(SAMPLE / "trails.sqlite")

    def lesson(question, sql):
        mentions = base.values.mentions(question)
        return Lesson(words_of(question), mentions, base.forms(Gold(sql), mentions))

    parks = "SELECT name FROM park WHERE region = 'Salt Coast'"
    phrases = Phrases(
        base, [lesson("What are the parks in Salt Coast?", parks)], {"what", "are", "the"}
    )
    outer = lesson("Is Alder Vale big?", "SELECT hectares FROM park WHERE name = 'Alder Vale'")
    assert phrases.nested(outer, random.Random(0)) == lesson(
        "Is the parks in Salt Coast big?", f"SELECT hectares FROM park WHERE name IN ({parks})"
    )


@pytest.mark.parametrize(
    ("columns", "rows", "fact", "text"),
    [
        (["birthYear"], [(1932.0,)], None, "The birth year is 1932."),
        (["COUNT(*)"], [(0,)], None, "It is 0."),
        (["name"], [("A",), ("B",), ("C",)], None, "There are 3: A, B and C."),
        (["name"], [], None, "There is none."),
        (["object"], [("B",)], ("A", "located_in"), "A is located in B."),
        (["object"], [("easy",)], ("A", "has_grade"), "The grade of A is easy."),
    ],
)
def test_wording(columns, rows, fact, text):
    assert worded(Table(columns, rows, False), fact) == text


def test_the_lexicon_favours_the_form_that_accounts_for_every_word():
    lexicon, (long, steep, trail) = Lexicon(6), (2, 3, 4)
    tokens = {long: 12, steep: 13, trail: 14}
    asked = [(long, trail), (steep, trail), (long,), (trail,), (steep, long)]
    lexicon.fit(6, [(words, (0, *map(tokens.get, words))) for words in asked])
    assert [int(lexicon.tokens[word, 0]) for word in tokens] == [12, 13, 14]
    forms = (0, 12, 14), (0, 14), (0, 13, 14), (0, 12, 13, 14)
    assert max(forms, key=lambda form: lexicon.fit_of([long, trail], form)) == forms[0]
    assert lexicon.fit_of([], forms[1]) > lexicon.fit_of([], forms[0])
