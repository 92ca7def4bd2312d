"""What is shown for a reader's span, without any network."""

import pytest

from qa_plugin.core.types import Answer
from qa_plugin.documents.abstaining import judged
from qa_plugin.documents.answers import answers_from
from qa_plugin.documents.excerpts import continued, matching_rows
from qa_plugin.documents.passages import passages_of_text
from qa_plugin.documents.questions import Wanted, wanted_by
from qa_plugin.documents.ranking import Found, Ranked
from qa_plugin.documents.widening import Widener

KIT = "Pack these things:\n\n- a **tent**\n- a stove that burns gas\n- two maps\n\nThen go."
ITEMS = "a tent\na stove that burns gas\ntwo maps"
COMMAND = "It may hang. To restart it, run:\n\n```\nsudo reboot now\n```\n"
TABLE = "|Tool|Shelf|Deposit|\n|-|-|-|\n|Drill|A2|£10|\n|Saw|C1|£15|\n|Axe|C1|£5|"
SAW = "Tool: Saw; Shelf: C1; Deposit: £15"
LONG = f"If {'it rains and ' * 20}it pours, dogs may come in, but {'cats and ' * 20}rats may not."
RUN = f"{'run and ' * 19}walk."


def passage_of(markdown):
    (passage,) = passages_of_text(markdown, "note.md")
    return passage


@pytest.mark.parametrize(
    ("wanted", "questions"),
    [
        (
            "STEPS",
            ["How do I pay?", "how to pay", "What if I pay?", "It hangs, how can I stop it?"],
        ),
        ("VERDICT", ["Can I pay?", "Isn’t it late?", "I moved. Do I tell you?"]),
        (
            "LIST",
            [
                "What are the rules?",
                "Which tax forms must I send?",
                "List the fees",
                "What do I bring?",
            ],
        ),
        ("FACT", ["How did Bo die?", "What does it cost?", "Which firm makes it?", "Do what?"]),
    ],
)
def test_what_a_question_wants(wanted, questions):
    assert {wanted_by(question) for question in questions} == {Wanted[wanted]}


@pytest.mark.parametrize(
    ("markdown", "question", "span", "expected"),
    [
        ("It is old. Bo built it in 1964.", "When was it built?", "1964", "1964"),
        ("It is old. Dogs may come. Cats not.", "May dogs come?", "may", "Dogs may come."),
        (LONG, "May dogs come?", "may come", "dogs may come in,"),
        ("The door is red.", "Is the door red or blue?", "red", "red"),
        ("The door is red.", "Is the door red or blue?", "door", "The door is red."),
        ("You don't need a visa.", "Do I need a visa or pass?", "a visa", "You don't need a visa."),
        (f"If it rains, then {RUN}", "What if it rains?", "rains", f"then {RUN}"),
        (f"1. If so, {RUN}\n2. Rest.", "What if so?", "walk", RUN),
        ("For Al, Bo and Cy\n\n- map\n- tent", "Who are they?", "Al, Bo and Cy", "Al, Bo and Cy"),
        ("Bo rang\n\nAl sang loudly", "Who sang?", "rang\nAl sang", "Al sang"),
        (KIT, "What are the things to pack?", "stove", ITEMS),
        (KIT, "What are the things to pack?", "these things", ITEMS),
        (KIT, "Which things can burn gas in a stove?", "stove", "stove"),
        (KIT, "What burns gas?", "stove that burns gas\ntwo", "stove that burns gas"),
        (KIT, "What must we pack?", "tent\na stove that burns", ITEMS),
        (ITEMS.replace("\n", "\n\n"), "What are the things to pack?", "stove", ITEMS),
        (KIT, "How do I pack?", "stove", ITEMS),
        (COMMAND, "How do I restart it?", "reboot", "sudo reboot now"),
        (COMMAND, "How do I restart it?", "run", "To restart it, run:\nsudo reboot now"),
        (TABLE, "What is the deposit for a saw?", "£15", "£15"),
        (TABLE, "What is the deposit for a saw?", "C1", SAW),
        (TABLE, "What does a saw cost?", "£15", SAW),
    ],
)
def test_an_answer_has_the_shape_that_its_question_wants(markdown, question, span, expected):
    passage = passage_of(markdown)
    start = passage.text.index(span)
    first, last = Widener(question, passage).answer((start, start + len(span)))
    assert passage.text[first:last] == expected


@pytest.mark.parametrize(
    ("probability", "shown"), [(0.9, "1964"), (0.01, "It is old. Bo built it in 1964.")]
)
def test_an_unsure_span_is_shown_with_its_surroundings(probability, shown):
    found = Found([Ranked(passage_of(f"{LONG} It is old. Bo built it in 1964."), 5.0, 0.0)], 0.0)
    start = found.ranked[0].passage.text.index("1964")
    span = Answer("1964", start, start + 4, 0, probability)
    assert [answer.text for answer in answers_from("When?", found, [span])] == [shown]


@pytest.mark.parametrize(("sureness", "order"), [(1, ["Al", "Bo"]), (0.1, ["Bo", "Al"])])
def test_a_passage_that_lags_wins_only_if_the_reader_is_sure(sureness, order):
    found = Found([Ranked(passage_of("Bo"), 5.0, 0.0), Ranked(passage_of("Al"), 3.0, 2.0)], 0.0)
    spans = [Answer("Al", 0, 2, 1, 0.7 * sureness), Answer("Bo", 0, 2, 0, 0.2 * sureness)]
    assert [answer.text for answer in answers_from("Who?", found, spans)] == order


def test_relevance_counts_for_less_if_the_question_names_the_document():
    found = Found([Ranked(passage_of("# Harbour ferry\n\nBo"), 2.0, 0.0)], 0.0)

    def first(question):
        return judged(question, found, [Answer("Bo", 0, 2, 0, 0.01)], may_abstain=True)[0].text

    assert (first("Who rang?"), first("Who owns the harbour ferry?")) == ("Bo", "")


def test_a_table_keeps_the_rows_that_match_with_their_own_lines():
    table = passage_of(TABLE)
    rows = matching_rows(table, {"shelf": 9.0, "c1": 1.0})
    assert rows.text.splitlines() == [SAW, "Tool: Axe; Shelf: C1; Deposit: £5"]
    assert [rows.line_at(block.start) for block in rows.blocks] == [4, 5]
    assert matching_rows(table, {"shelf": 1.0}).text == table.text


def test_a_list_that_was_cut_is_joined_again():
    items = [f"item {number} of a list that is long" for number in range(40)]
    first, second, *_ = passages_of_text("".join(f"- {item}\n" for item in items), "note.md")
    whole = continued(first, second)
    assert whole.text == f"{first.text}\n{second.text}"
    assert whole.line_at(len(first.text) + 1) == len(first.blocks) + 1
    assert continued(second, first) == second


@pytest.mark.parametrize(
    ("text", "pointed", "shown"),
    [
        ("Run tools/set_up.py now.", "py now", "tools/set_up.py now"),
        ("It needs version 3.11. Then go.", "version 3", "version 3.11"),
        ("Take tea/coffee.", "coffee", "coffee"),
        ("请运行a.py文件", "文件", "文件"),
    ],
)
def test_a_file_name_or_a_version_is_not_cut(text, pointed, shown):
    start = text.index(pointed)
    first, last = Widener("What is it?", passage_of(text)).answer((start, start + len(pointed)))
    assert text[first:last] == shown


def test_sentences_with_keywords_follow_a_reader_that_has_only_one_answer():
    text = f"Bo built the mill. {LONG} Al built the bridge."
    found = Found([Ranked(passage_of(text), 5.0, 0.0)], 0.0)
    answers = answers_from("Who built the bridge?", found, [Answer("Bo", 0, 2, 0, 0.99)])
    assert [(a.text, a.score) for a in answers] == [("Bo", 0.99), ("Al built the bridge.", 0.0)]
