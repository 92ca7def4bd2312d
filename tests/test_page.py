"""The server's page, in Chromium."""

import re
import shutil
from dataclasses import replace

import pytest
import requests

from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.runtime.library import Library
from tests.support import AWKWARD_PASSAGE, FIXTURES, predictor_of
from tests.test_server import FP32, post, serving, wait_until

expect = pytest.importorskip("playwright.sync_api").expect

MAX_BYTES = 20_000
PHONE = {"width": 360, "height": 640}
BRIDGE = "The bridge was designed by Mira Holt in 1932. The tower was built by Bo Lind in 1950."
WHO, WHEN = "Who designed the bridge?", "When was the tower built?"
UNANSWERABLE = "Which zebra yodels the quantum password of the kiln?"
KILN = "\U0001f600\U0001f600 Pots go on the rack. The kiln was repaired by Ida Marsh in 1987."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    copy = shutil.copytree(FIXTURES / "documents", tmp_path_factory.mktemp("page") / "documents")
    (copy / "<i>kiln.html").write_text(f"<h1>&lt;b&gt;Pottery</h1><p>{KILN}</p>", "utf-8")
    return copy


@pytest.fixture(scope="module")
def pipeline(folder):
    """BiDAF, which is quick and has attention maps."""
    return replace(predictor_of(SHIPPED_ARCHIVE, FP32).pipeline, index=Library(folder))


@pytest.fixture(scope="module")
def url(pipeline):
    with serving(pipeline, max_queue=8, max_bytes=MAX_BYTES) as address:
        yield address


@pytest.fixture
def page(page, url):
    expect.set_options(timeout=30_000)
    page.goto(url)
    return page


@pytest.fixture
def held(page):
    """Call it for the page's next request, which waits until the test lets it go on."""
    routes = []
    page.route("**/answer", lambda route: routes.append(route))

    def next_request():
        wait_until(lambda: page.evaluate("true") and routes)  # Playwright listens only in a call
        return routes.pop(0)

    return next_request


def enter(page, question, passage=""):
    page.fill("#passage", passage)
    page.fill("#question", question)
    page.press("#question", "Enter")


def ask(page, question, passage=""):
    enter(page, question, passage)
    expect(page.locator("#asked")).to_have_text(question)


def assert_shown(page, passage, start, end):
    """The passage, with exactly these characters marked."""
    before = "mark => mark.previousSibling?.textContent ?? ''"
    assert page.locator(".passage").text_content() == passage
    assert page.locator("mark").text_content() == passage[start:end]
    assert page.locator("mark").evaluate(before) == passage[:start]


def test_any_alternative_is_picked_by_mouse_and_marked_in_the_passage(page, url):
    answers = post(url, {"question": WHO, "passage": AWKWARD_PASSAGE}).json()["answers"]
    ask(page, WHO, AWKWARD_PASSAGE)
    expect(page.locator("mark")).to_have_text("Mira Holt")
    for choice, answer in reversed(list(zip(page.locator(".choice").all(), answers, strict=True))):
        choice.click()
        assert_shown(page, AWKWARD_PASSAGE, answer["start"], answer["end"])
    expect(page.locator("main b")).to_have_count(0)
    assert page.title() == "Ask your documents"


def test_an_indexs_alternatives_are_picked_by_keyboard_and_name_their_place(page, url):
    question = "What is at the front desk?"
    result = post(url, {"question": question}).json()
    answers = [answer for answer in result["answers"] if answer["answer"]]
    assert len({answer["file"] for answer in answers}) > 1
    # Whether the model abstains here is beside the point.
    reply = {**answers[0], "answers": answers}
    page.route("**/answer", lambda route: route.fulfill(json=reply))
    ask(page, question)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    for number, answer in enumerate(answers):
        expect(page.get_by_role("radio").nth(number)).to_be_focused()
        expect(page.locator(".choice").nth(number)).to_contain_text(answer["source"])
        place = f"{answer['source']} · {answer['heading']}"
        expect(page.locator("#picked .note")).to_have_text(place)
        assert_shown(page, answer["passage"], answer["start"], answer["end"])
        page.keyboard.press("ArrowDown")


def test_a_documents_name_heading_and_text_stay_text(page):
    ask(page, "Who repaired the kiln?")
    expect(page.locator("#answer")).to_have_text("Ida Marsh")
    expect(page.locator("#answer + .note")).to_contain_text(re.compile("<i>kiln.* · <b>Pottery"))
    assert_shown(page, KILN, KILN.index("Ida"), KILN.index(" in 1987"))
    expect(page.locator("main b, main i")).to_have_count(0)


def test_an_answer_that_is_a_list_keeps_its_lines(page):
    ask(page, "How do I book a holiday?")
    steps = [line.split()[0] for line in page.locator("#answer").inner_text().splitlines()]
    assert steps[-3:] == ["Check", "Send", "Mark"]


def test_an_abstention_is_not_found_and_lists_the_closest_passages(page):
    ask(page, UNANSWERABLE)
    expect(page.locator("#answer")).to_have_text("Not found")
    expect(page.locator("mark")).to_have_count(0)
    closest = page.get_by_role("radiogroup", name="Closest passages").locator(".choice")
    closest.filter(has_text="The kiln was repaired").click()  # fails if it is listed twice
    assert_shown(page, KILN, KILN.index("The kiln"), len(KILN))
    expect(page.locator("#picked")).to_contain_text("kiln.html")

    ask(page, "Xyzzy?")
    expect(page.locator("#answer")).to_have_text("Not found")
    expect(page.get_by_role("radiogroup")).to_have_count(0)


def test_a_stale_index_says_so(page, url, folder):
    ask(page, "Who repaired the kiln?")
    expect(page.locator("#warning")).to_have_count(0)
    (folder / "news.txt").write_text("The kiln is sold.")
    try:
        wait_until(lambda: "warning" in post(url, {"question": "Xyzzy?"}).json())
        ask(page, "When was the kiln repaired?")
        expect(page.locator("#warning")).to_contain_text("news.txt")
        expect(page.get_by_role("status")).to_contain_text("news.txt")
    finally:
        (folder / "news.txt").unlink()


def test_the_last_question_wins_and_stands_with_its_answer(page, held):
    enter(page, WHO, BRIDGE)
    first = held()
    with page.expect_event("requestfailed"):  # which tells the server to drop it
        enter(page, WHEN, BRIDGE)
    second = held()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.fill("#question", "A question that is not yet asked")
    second.continue_()
    expect(page.locator("#answer")).to_have_text("1950")
    first.continue_()
    expect(page.locator("#asked")).to_have_text(WHEN)
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()

    enter(page, WHO, BRIDGE)
    expect(page.locator("#result")).to_be_empty()


@pytest.mark.parametrize("key", ["Enter", "Escape"])
def test_waiting_shows_and_can_be_cancelled(page, held, key):
    signs = page.locator("progress:visible, #cancel:visible")
    expect(signs).to_have_count(0)
    enter(page, WHO, BRIDGE)
    held()
    expect(signs).to_have_count(2)
    expect(page.get_by_role("status")).to_contain_text("Looking")
    with page.expect_event("requestfailed"):
        page.press("#cancel" if key == "Enter" else "#question", key)
    expect(page.get_by_role("status")).to_have_text("Cancelled.")
    expect(signs).to_have_count(0)
    expect(page.locator("#question")).to_be_focused()
    expect(page.locator("#error")).to_be_empty()


def test_focus_stays_where_enter_was_pressed(page):
    ask(page, WHO, BRIDGE)
    expect(page.locator("#question")).to_be_focused()
    page.fill("#question", WHEN)
    page.press("#ask", "Enter")
    expect(page.locator("#answer")).to_have_text("1950")
    expect(page.locator("#ask")).to_be_focused()


def test_a_reload_keeps_the_fields(page):
    page.fill("#passage", AWKWARD_PASSAGE)
    page.fill("#question", WHO)
    page.reload()
    expect(page.locator("#passage")).to_have_value(AWKWARD_PASSAGE)
    expect(page.locator("#question")).to_have_value(WHO)


def test_it_works_where_storage_is_forbidden(page):
    forbid = "Object.defineProperty(window, 'sessionStorage', { get() { throw Error() } })"
    page.add_init_script(forbid)
    page.reload()
    ask(page, WHO, BRIDGE)


def test_messages_are_in_plain_words(page, held):
    alert = page.get_by_role("alert")
    enter(page, WHO, "é" * (MAX_BYTES // 2))
    expect(alert).to_contain_text("too long for the server. Paste a shorter part")
    enter(page, " ", BRIDGE)
    held().continue_()
    expect(alert).to_have_text("This cannot be answered: the question is empty.")
    enter(page, WHO, BRIDGE)
    held().abort()
    expect(alert).to_contain_text("cannot be reached. Check that it is still running")
    for status, words in {429: "busy", 503: "shutting down", 502: "went wrong"}.items():
        enter(page, WHO, BRIDGE)
        held().fulfill(status=status, body="<h1>A proxy's page</h1>")
        expect(alert).to_contain_text(words)
    enter(page, WHO, BRIDGE)
    held().continue_()
    expect(page.locator("#result")).to_contain_text("is how sure the model is")
    expect(page.locator("#error")).to_be_empty()


def test_screen_readers_hear_the_answer_and_not_the_passage(page):
    ask(page, WHO, BRIDGE)
    live = page.locator("[aria-live], [role=status], [role=alert]")
    assert "".join(live.all_text_contents()) == "Answer: Mira Holt"


def test_the_map_marks_every_token_of_the_picked_answer(page, url):
    passage = "\U0001f600 It rained all day. " * 120 + BRIDGE  # the map starts far into it
    answers = post(url, {"question": WHO, "passage": passage}).json()["answers"]
    ask(page, WHO, passage)
    marked = page.locator(".heat .focus th")
    expect(marked).to_have_text(["Mira", "Holt"])
    assert page.locator(".heat tbody tr").count() < 600
    expect(page.locator(".heat thead")).to_contain_text("designed")
    page.locator(".choice").nth(1).click()
    assert "".join(marked.all_text_contents()) == answers[1]["answer"].replace(" ", "")


def test_without_an_index_a_passage_is_needed_and_may_not_say(page, pipeline, monkeypatch):
    never_sure = replace(pipeline.engine.decoder, abstain_below=1.0)
    monkeypatch.setattr(pipeline.engine, "decoder", never_sure)
    with serving(replace(pipeline, index=None), max_queue=1) as url:
        page.goto(url)
        assert page.title() == "Ask a passage"
        expect(page.locator("#passage:invalid")).to_have_count(1)
        ask(page, WHO, BRIDGE)
    expect(page.locator("#answer")).to_have_text("Not found")
    expect(page.locator("mark, .heat")).to_have_count(0)
    page.locator(".choice").first.click()
    expect(page.locator(".heat .focus th")).to_have_text(["Mira", "Holt"])


def test_on_a_phone_the_result_and_each_pick_come_into_view(browser, url):
    with browser.new_page(viewport=PHONE | {"height": 420}, has_touch=True, is_mobile=True) as page:
        page.goto(url)
        ask(page, WHO, "It rained all day. " * 40 + BRIDGE)
        expect(page.locator("#ask")).to_be_focused()  # so the keyboard has closed
        for part in ("#asked", "#answer", "mark"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        page.locator(".choice").last.tap()
        expect(page.locator(".choice").last).to_be_in_viewport(ratio=1)
        expect(page.locator("mark")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_on_a_phone_question_words_slide_under_the_maps_token_column(page):
    page.set_viewport_size(PHONE)
    ask(page, "Who was it that designed the bridge which stands in the old town?", BRIDGE)
    on_top = """map => {
        map.scrollIntoView();
        map.scrollLeft = map.scrollWidth;
        const { x, y } = map.getBoundingClientRect();
        return [map.scrollLeft > 100, document.elementFromPoint(x + 40, y + 20).textContent];
    }"""
    assert page.locator(".heat").evaluate(on_top) == [True, ""]


def test_a_browser_that_goes_astray_is_told_why(page, url):
    for path, status in {"/ask": 404, "/answer": 405}.items():
        reply = page.goto(url + path)
        assert reply.status == status
        assert "POST questions to /answer" in reply.json()["error"]
    assert requests.get(f"{url}/answer").headers["Allow"] == "POST"
