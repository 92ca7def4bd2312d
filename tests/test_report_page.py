"""The report's list of examples, in Chromium. One comparison of two scripted models serves all."""

import pytest

import qa_plugin
from qa_plugin.analysis.report import report_page
from qa_plugin.core.types import Answer
from tests.support import RELEASED, example

expect = pytest.importorskip("playwright.sync_api").expect

PHONE = {"width": 360, "height": 640}
TEXT = "Ida Lund (1185–1226) met Bo in Oslo. It rained."
CHINESE = "这座桥由李明设计。它很长。"
# An id, a question, its passage, the gold answer, and the answers of A and B.
SCRIPT = [
    ("17", "Whom did Ida meet in Oslo?", TEXT, "Bo", "Bo", "rained"),
    ("born", "When was Ida born?", TEXT, "1185", "1226", ""),
    ("7", "Where did they meet?", TEXT, "Oslo", "Oslo", "Oslo"),
    ("name", "Who met Bo?", TEXT, "Ida Lund", "rained", "Ida Lund"),
    ("桥", "谁设计了 Golden 桥？", CHINESE, "李明", "李明", "李明设计"),
    *((f"x{'x' * n}", f"Which town, take {'i' * n}?", TEXT, *["Oslo"] * 3) for n in range(50)),
]
QUESTIONS = [question for _, question, *_ in SCRIPT]


def answer_in(passage, text):
    start = passage.index(text) if text else None
    return Answer(text, start, None if start is None else start + len(text), score=0.5)


def scripted(column):
    """A small BiDAF's maps, with the answers in that column of the script."""
    pipeline = qa_plugin.load(RELEASED / "bidaf.tar.gz").pipeline
    answers, predict = (
        {row[0]: answer_in(row[2], row[column]) for row in SCRIPT},
        pipeline.engine.predict,
    )
    pipeline.engine.predict = lambda examples, top_k: [
        prediction._replace(answers=[answers[tokenized.example.id]])
        for tokenized, prediction in zip(examples, predict(examples, top_k), strict=True)
    ]
    return pipeline


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    examples = [
        example(question, passage, gold=(answer_in(passage, gold),), id=name)
        for name, question, passage, gold, *_ in SCRIPT
    ]
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report_page(["a", "b"], [scripted(4), scripted(5)], "data", examples), "utf-8")
    return path.as_uri()


@pytest.fixture
def page(page, address):
    page.goto(address)
    return page


def listed(page):
    return [text.splitlines()[0] for text in page.locator("#list button").all_inner_texts()]


def assert_open(page, question):
    expect(page.locator("#detail h3").first).to_have_text(question)
    expect(page.locator("#list [aria-current]")).to_contain_text(question)


def test_gold_is_marked_and_judged_by_its_characters_and_an_abstention_marks_nothing(page):
    page.fill("#search", "born")
    assert_open(page, "When was Ida born?")
    assert page.locator(".passage .gold").all_text_contents() == ["1185", "1185"]
    expect(page.locator("#list .note")).to_have_text(
        "A: right sentence, wrong span · B: wrongly abstained"
    )
    of_a, of_b = page.locator(".heat").all()
    expect(of_a.locator(".focus th")).to_contain_text("1185–1226")  # one token holds both years
    expect(of_b.locator(".focus")).to_have_count(0)
    expect(page.locator(".passage").last.locator(".predicted")).to_have_count(0)


def test_chinese_heads_stand_upright_and_the_map_marks_the_whole_answer(page):
    page.fill("#search", "设计")
    assert_open(page, QUESTIONS[4])
    of_b = page.locator(".heat").last
    expect(of_b.locator(".focus th")).to_have_text(list("李明设计"))
    for word, turn in {"谁": "none", "桥": "none", "Golden": "180deg"}.items():
        expect(of_b.locator("thead").get_by_text(word, exact=True)).to_have_css("rotate", turn)


def test_filters_keep_the_two_models_apart(page):
    rows_of = {
        "differ": [0, 1, 3, 4],
        "only A": [0, 4],
        "only B": [3],
        "neither": [1],
        "both": [2, *range(5, 54)],
        "A: all errors": [1, 3],
        "B: all errors": [0, 1, 4],
        "A: wrong sentence": [3],
        "B: wrong sentence": [0],
    }
    for option, rows in rows_of.items():
        page.select_option("#filter", option)
        assert listed(page) == [QUESTIONS[row] for row in rows], option


def test_search_takes_words_apart_and_an_exact_id_first_and_tells_what_is_hidden(page):
    page.fill("#search", "OSLO  whom")
    assert listed(page) == [QUESTIONS[0]]
    expect(page.locator("#hidden-hits")).to_be_hidden()
    page.fill("#search", "meet")
    expect(page.get_by_role("status")).to_have_text("The filter hides 1 match.")
    page.fill("#search", "7")
    expect(page.get_by_role("status")).to_have_text("The filter hides the question with this id.")
    page.click("#show-all")
    assert listed(page) == [QUESTIONS[2], QUESTIONS[0]]
    expect(page.locator("#hidden-hits")).to_be_hidden()


def test_back_and_reload_keep_the_controls_the_list_and_the_open_example(page, tmp_path):
    page.select_option("#filter", "all")
    page.fill("#search", "meet")
    page.press("#search", "ArrowDown")
    assert_open(page, QUESTIONS[2])
    (tmp_path / "other.html").write_text("Elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        assert_open(page, QUESTIONS[2])
        assert (page.input_value("#filter"), page.input_value("#search")) == ("all", "meet")
        assert listed(page) == [QUESTIONS[0], QUESTIONS[2]]


def test_arrow_keys_step_through_the_list_and_turn_its_pages(page):
    page.select_option("#filter", "all")
    page.locator("#list button").first.click()
    for key, row in [("ArrowUp", 0), ("ArrowDown", 1)]:
        page.keyboard.press(key)
        assert_open(page, QUESTIONS[row])
    page.locator("#list button").last.click()
    for key, row in [("ArrowDown", 50), ("ArrowUp", 49)]:
        page.keyboard.press(key)
        assert_open(page, QUESTIONS[row])
        expect(page.locator("#list [aria-current]")).to_be_focused()
        expect(page.locator("#list [aria-current]")).to_be_in_viewport(ratio=0.9)


def test_on_a_phone_a_tapped_example_comes_into_view(browser, address):
    with browser.new_page(viewport=PHONE, has_touch=True, is_mobile=True) as page:
        page.goto(address)
        page.locator("#list button").nth(1).tap()
        assert_open(page, QUESTIONS[1])
        for part in ("#detail h3", ".passage"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        page.tap("#to-list")
        expect(page.locator("#list [aria-current]")).to_be_in_viewport(ratio=1)
