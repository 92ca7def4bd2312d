import json
import re

import pytest

from qa_plugin import InputError
from qa_plugin.analysis.gold import gold_in_passages
from qa_plugin.analysis.grading import Kind, kind_of_error
from qa_plugin.analysis.summary import answer_length, passage_length, question_word
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.core.types import Answer
from qa_plugin.data.readers import SquadReader
from tests.support import (
    AWKWARD_PASSAGE,
    DEV,
    FIXTURES,
    RELEASED,
    WHOLE_FILES,
    dev_inputs,
    example,
    predictor_of,
)

expect = pytest.importorskip("playwright.sync_api").expect

TEXT = "Ida met old Bo Lund in Oslo. It rained."


@pytest.mark.parametrize(
    ("predicted", "kind"),
    [
        ("old Bo Lund", Kind.TOO_LONG),
        ("Lund", Kind.TOO_SHORT),
        ("old Bo", Kind.SHIFTED),
        ("Oslo", Kind.WRONG_SPAN),
        ("rained", Kind.WRONG_SENTENCE),
        ("", Kind.ABSTAINED),
        ("Eve", Kind.UNPLACED),
    ],
)
def test_kinds_of_error(predicted, kind):
    gold = (Answer("Bo Lund", 12, 19),)
    start = TEXT.find(predicted) if predicted and predicted in TEXT else None
    end = start and start + len(predicted)
    result = {"answer": predicted, "start": start, "end": end, "passage_index": 0}
    assert kind_of_error(example("Who?", TEXT, gold=gold), gold, result) is kind
    assert kind_of_error(example("Who?", TEXT, gold=()), (), result) is Kind.ANSWERED


@pytest.mark.parametrize(
    ("gold", "characters"),
    [
        ([Answer("1185", 11)], [(11, 15)]),
        ([Answer("1185", 8)], [(11, 15)]),  # an offset that has slipped
        ([Answer("1226")], [(16, 20)]),
        ([Answer("1185", 11), Answer("1226", 16), Answer("1185", 11)], [(11, 15), (16, 20)]),
        ([Answer("1", 16)], [(16, 17)]),  # and not the token's first "1"
        ([Answer(" Lund ", 3)], [(4, 8)]),
        ([Answer("ida,  LUND")], [(0, 8)]),
        ([Answer("north", 31)], [(31, 36)]),
        ([Answer("Eve")], []),
    ],
)
def test_gold_is_found_by_its_own_characters(gold, characters):
    passage = "Ida Lund, (1185–1226) left for northern lands."
    tokenized = SquadReader().tokenize(example("When?", passage, gold=tuple(gold)))
    assert [(found.start, found.end) for found in gold_in_passages(tokenized)] == characters


def test_groups():
    asked = ["To whom?", "How  many of what?", "How?", "Name the somewhat whole one."]
    words = [question_word(example(question, TEXT))[1] for question in asked]
    assert words == ["who", "how many", "how", "other"]
    golds = [(Answer("a " * n),) for n in (1, 4, 5, 11)]
    lengths = [answer_length(example("Who?", TEXT, gold=gold))[1] for gold in [*golds, ()]]
    assert lengths == ["1", "4–5", "4–5", "over 10", "no answer"]
    assert passage_length(example("Who?", "a " * 60, "b " * 41))[1] == "101–150"
    assert passage_length(example("谁？", "桥很长。" * 50))[1] == "101–150"
    assert answer_length(example("谁？", TEXT, gold=(Answer("1932 年的桥"),)))[1] == "4–5"


def test_an_explanation_is_of_the_answers_window():
    passage = " ".join(item["passage"] for item in dev_inputs()[::5]) * 2 + " " + AWKWARD_PASSAGE
    line = {"question": "Who designed the bridge in 1932?", "passages": ["Rain.", passage]}
    result = predictor_of(SHIPPED_ARCHIVE).predict_json({**line, "explain": True})
    shown = result["explanation"]
    assert (result["answer"], shown["passage"]) == ("Mira Holt", passage)
    assert shown["tokens"][shown["focus"]] == "Mira" and len(shown["tokens"]) <= 400
    assert [shown["tokens"][token] for token in shown["answer_tokens"]] == ["Mira", "Holt"]
    assert shown["start_probs"][shown["focus"]] == max(shown["start_probs"])
    assert [sum(row) for row in shown["c2q"]] == pytest.approx([1] * len(shown["q2c"]), abs=0.04)
    of_year = shown["c2q"][-2]
    assert shown["question"][of_year.index(max(of_year))] == shown["tokens"][-2] == "1932"


def test_a_cloze_explanation_names_entities_as_the_passage_does(archive_of):
    line = {"question": "@entity7 saw @placeholder", "passage": "@entity3 was seen by @entity7"}
    shown = predictor_of(archive_of("bidaf_cloze")).predict_json({**line, "explain": True})
    assert shown["explanation"]["question"][0] == shown["explanation"]["tokens"][-1] == "@entity7"


@pytest.fixture
def report(allennlp, page, tmp_path):
    def open_report(*arguments):
        allennlp("report", *arguments, "--output", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())

    return open_report


def cells(page, table):
    return [row.split("\t") for row in page.locator(f"{table} tr").all_inner_texts()[1:]]


def test_the_report_agrees_with_evaluate_and_filters(report, page, allennlp, archive_of, tmp_path):
    archive = archive_of("bidaf", WHOLE_FILES)
    allennlp("evaluate", archive, DEV, "--output-file", tmp_path / "metrics.json")
    metrics, count = json.loads((tmp_path / "metrics.json").read_text()), len(dev_inputs())
    report(archive, DEV)
    ((_, *overall),) = cells(page, "#overall")
    assert overall == [str(count), *(f"{100 * metrics[key]:.1f}" for key in ("em", "f1"))]
    errors = cells(page, "#errors")
    assert sum(int(row[1]) for row in errors) == round(count * (1 - metrics["em"]))

    page.select_option("#filter", errors[0][0])
    expect(page.locator("#list button")).to_have_count(int(errors[0][1]))
    expect(page.locator("#limit")).to_have_count(0)
    page.select_option("#filter", "all")
    page.fill("#search", dev_inputs()[-1]["question"])
    expect(page.locator("#detail .passage")).to_have_text(dev_inputs()[-1]["passage"])


def test_markup_stays_text_and_marks_follow_an_emoji(report, page, tmp_path):
    question = "Who designed the bridge? </script>"
    record = {"id": "<i>", "question": question, "passage": AWKWARD_PASSAGE, "answers": ["Holt"]}
    (tmp_path / "<b>.jsonl").write_text(json.dumps(record))
    page.set_viewport_size({"width": 360, "height": 740})
    report(SHIPPED_ARCHIVE, tmp_path / "<b>.jsonl")
    assert page.locator("#detail .passage").text_content() == AWKWARD_PASSAGE
    assert "".join(page.locator(".passage .predicted").all_text_contents()) == "Mira Holt"
    assert page.locator(".passage .gold").all_text_contents() == ["Holt"]
    expect(page.locator(".heat .focus th")).to_have_text(["Mira", "Holt"])
    expect(page.locator(".heat thead")).to_contain_text("Q2C")
    expect(page.locator("main b, main i")).to_have_count(0)
    assert page.title() == "Report on <b>.jsonl"
    assert str(SHIPPED_ARCHIVE.parent) not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_two_models_of_any_kind_are_compared(report, page, archive_of):
    report(SHIPPED_ARCHIVE, archive_of("seq2seq_transformer"), FIXTURES / "squad/train.json")
    agreement = {name: int(count) for name, count in cells(page, "#agreement")}
    assert agreement["only A"] > 50 > agreement["only B"]
    page.select_option("#filter", "only A")
    page.click("#next")
    expect(page.locator("#count")).to_have_text(re.compile(f"51–.* of {agreement['only A']}"))
    expect(page.locator("#detail .passage")).to_have_count(2)
    # Past the first block of explanations, the map is still that of the open question.
    expect(page.locator("#detail h3").first).to_have_text(
        page.locator("#list button").first.inner_text().splitlines()[0]
    )
    marked = "".join(page.locator(".heat .focus th").all_text_contents())
    assert page.locator("#detail h3.model0").text_content().replace(" ", "") == f"A:{marked}"


@pytest.mark.parametrize("archive", ["bidaf.tar.gz", "exported_int8.tar.gz"])
def test_max_instances_limits_the_report_and_it_says_so(qa, capsys, tmp_path, archive):
    def report_on(limit):
        overrides = json.dumps({"dataset_reader.max_instances": limit})
        qa("report", RELEASED / archive, DEV, "-o", overrides, "--output", tmp_path / "report.html")

    with pytest.raises(InputError, match="max_instances must be at least 1"):
        report_on(0)
    report_on(3)
    assert "Questions: 3, the limit that max_instances sets" in capsys.readouterr().out
    html = (tmp_path / "report.html").read_text("utf-8")
    assert [line["id"] in html for line in dev_inputs()[:4]] == [True, True, True, False]
    assert "stopped the reading" in html


def test_a_report_needs_gold_answers_and_replaces_no_data(allennlp, archive_of, tmp_path):
    with pytest.raises(InputError, match="no gold answers in it"):
        allennlp("report", archive_of("bidaf"), FIXTURES / "questions.jsonl")
    with pytest.raises(InputError, match=r"must end in \.html"):
        allennlp("report", archive_of("bidaf"), DEV, "--output", tmp_path / "dev.json")
