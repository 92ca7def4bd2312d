import asyncio
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

import pytest
import requests
from allennlp.common.util import find_open_port

import qa_plugin
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.formats.requests import request_entry
from qa_plugin.server.app import create_app
from qa_plugin.server.batcher import Batcher
from tests.support import (
    DEV,
    QA,
    RELEASED,
    ROOT,
    code_blocks,
    dev_inputs,
    predictor_of,
)

uvicorn = pytest.importorskip("uvicorn")

FP32 = '{"model.precision": "fp32"}'
LINE = {"question": "Who rang?", "passage": "Bo rang twice."}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.02)
    raise TimeoutError


@pytest.fixture(scope="module")
def url():
    """Of the real command."""
    port = find_open_port()
    options = "--index", DEV, "--port", port, "-o", FP32, "--max-bytes", 50_000
    with subprocess.Popen(
        list(map(str, [QA, "serve", SHIPPED_ARCHIVE, *options])), cwd=ROOT
    ) as server:
        try:
            wait_until(lambda: requests.get(f"http://127.0.0.1:{port}/health").ok)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
def expect():
    return pytest.importorskip("playwright.sync_api").expect


@contextmanager
def serving(pipeline, max_queue, max_bytes=1000):
    port, app = find_open_port(), create_app(pipeline, ["127.0.0.1"], max_queue, max_bytes)
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None))
    (thread := threading.Thread(target=server.run)).start()
    try:
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


def post(url, line):
    return requests.post(f"{url}/answer", json=line)


@pytest.mark.classic
def test_concurrent_clients_get_the_predictors_answers(url):
    lines = [*dev_inputs(), {"id": 1, "question": " ", "passage": "Bo."}]
    expected = qa_plugin.load(SHIPPED_ARCHIVE, precision="fp32").predictor.predict_batch_json(lines)
    with ThreadPoolExecutor(16) as clients:
        found = list(clients.map(lambda line: post(url, line).json(), lines))
    assert found.pop() == expected.pop() == {"id": 1, "error": "the question is empty"}
    for theirs, ours in zip(found, expected, strict=True):
        assert {**theirs, "answers": 0} == pytest.approx({**ours, "answers": 0}, abs=1e-4)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        (b"question=Who", 400, "not JSON"),
        (json.dumps(LINE).encode("utf-16"), 400, "not UTF-8"),
        (b"[" * 20_000, 400, "nested too deeply"),
        (b"[]", 422, "must be an object"),
        (b'{"question": "Who?", "passage": "\\ud800", "id": "\\ud800"}', 422, "not UTF-8"),
        (json.dumps({**LINE, "top_k": 0}).encode(), 422, "top_k"),
        (b" " * 50_001, 413, "over 50,000 bytes"),
        ([b" " * 30_000] * 2, 413, "over 50,000 bytes"),
    ],
    ids=range(9),
)
def test_a_bad_request_is_told_why(url, body, status, cause):
    reply = requests.post(f"{url}/answer", data=iter(body) if isinstance(body, list) else body)
    assert reply.status_code == status
    assert cause in reply.json()["error"]


def test_the_manuals_request(url):
    (curl,) = (text for _, text in code_blocks(ROOT / "docs/server.md") if text.startswith("curl"))
    _, address, _, body = shlex.split(curl.replace("http://127.0.0.1:8000", url))
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # as curl sends it
    assert requests.post(address, body, headers=form).json()["answer"] == "1932"


@pytest.mark.classic
def test_a_byte_order_mark_changes_nothing(url):
    marked = requests.post(f"{url}/answer", data=json.dumps(LINE).encode("utf-8-sig"))
    assert marked.json() == post(url, LINE).json()


@pytest.mark.classic
def test_on_loopback_only_its_own_names_are_served(url):
    for host in ("example.invalid", "localhost.example.invalid", "localhost:1@example.invalid", ""):
        reply = requests.get(f"{url}/health", headers={"Host": host})
        assert reply.status_code == 400
        assert "127.0.0.1 and localhost" in reply.json()["error"]
    for host in ("localhost", "LocalHost:8000"):
        assert requests.get(f"{url}/health", headers={"Host": host}).ok


def test_without_a_model_it_serves_a_folder_with_the_default_one():
    command = [QA, "serve", "--index", "fixtures/documents", "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            result = post(url, {"question": "How many days of holiday do staff get?"}).json()
        finally:
            server.terminate()
    assert "28" in result["answer"] and "handbook.md" in result["source"]


def held_pipeline(archive, hold):
    """Calls `hold` with each batch's ids before answering it."""
    pipeline = predictor_of(archive).pipeline
    answer = pipeline.answer
    pipeline.answer = lambda pool: hold([p.request.example.id for p in pool]) or answer(pool)
    return pipeline


def waiting(url):
    return requests.get(f"{url}/health").json()["waiting"]


def test_waiting_requests_make_one_batch_and_a_full_queue_refuses(archive_of, monkeypatch):
    monkeypatch.setattr("qa_plugin.nn.execution.lanes.MAX_LANES", 1)
    batches, go_on = [], threading.Event()

    def hold(ids):
        batches.append(sorted(ids))
        go_on.wait(60)
        if ids == ["fault"]:
            raise MemoryError

    pipeline = held_pipeline(archive_of("bidaf"), hold)
    with serving(pipeline, max_queue=3) as url, ThreadPoolExecutor(4) as clients:
        faulty = clients.submit(post, url, {**LINE, "id": "fault"})
        wait_until(lambda: batches)
        replies = [clients.submit(post, url, {**LINE, "id": i}) for i in range(3)]
        wait_until(lambda: waiting(url) == 3)
        refused = post(url, LINE)
        go_on.set()
        assert [reply.result().json()["id"] for reply in replies] == [0, 1, 2]
    assert (faulty.result().status_code, refused.status_code) == (500, 429)
    assert batches == [["fault"], [0, 1, 2]]


def test_a_client_that_left_is_not_answered(archive_of, monkeypatch):
    monkeypatch.setattr("qa_plugin.nn.execution.lanes.MAX_LANES", 1)
    batches, go_on = [], threading.Event()

    def hold(ids):
        batches.append(ids)
        go_on.wait(60)

    pipeline = held_pipeline(archive_of("bidaf"), hold)
    with serving(pipeline, max_queue=3) as url, ThreadPoolExecutor(1) as client:
        first = client.submit(post, url, {**LINE, "id": "first"})
        wait_until(lambda: batches)
        leaver = HTTPConnection(url.removeprefix("http://"))
        leaver.request("POST", "/answer", json.dumps({**LINE, "id": "left"}))
        wait_until(lambda: waiting(url) == 1)
        leaver.close()
        wait_until(lambda: waiting(url) == 0)
        go_on.set()
        assert first.result().ok and post(url, {**LINE, "id": "last"}).ok
    assert batches == [["first"], ["last"]]


@pytest.mark.parametrize(("size", "sizes"), [(100, [16, 16]), (100_000, [2] * 16)])
def test_a_crowd_runs_in_both_lanes_in_bounded_batches(archive_of, two_threads, size, sizes):
    seen, both = [], threading.Barrier(2, timeout=30)

    def hold(ids):
        seen.append(len(ids))
        if len(seen) <= 2:
            both.wait()

    async def crowd():
        batcher = Batcher(held_pipeline(archive_of("bidaf"), hold), 32)
        worker = asyncio.create_task(batcher.run())
        replies = [batcher.submit(request_entry({**LINE, "id": i}), size) for i in range(32)]
        results = await asyncio.gather(*replies)
        worker.cancel()
        return results

    with ThreadPoolExecutor(1) as thread:  # Playwright may have an event loop on this one
        results = thread.submit(asyncio.run, crowd()).result()
    assert [result["id"] for result in results] == list(range(32))
    assert seen[:2] == sizes[:2] and max(seen) == max(sizes)


@pytest.mark.parametrize("state", ["idle", "half a body", "busy"])
def test_sigterm_stops_it_cleanly_whatever_web_concurrency_says(state):
    port, archive = find_open_port(), RELEASED / "exported_imported.tar.gz"
    command = [sys.executable, "-m", "qa_plugin", "serve", archive, "--port", str(port)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env={**os.environ, "WEB_CONCURRENCY": "2"}, **options) as server:
        try:
            wait_until(lambda: server.poll() or requests.get(f"http://127.0.0.1:{port}/health").ok)
            client = HTTPConnection("127.0.0.1", port)
            if state == "half a body":
                client.request("POST", "/answer", b'{"que', {"Content-Length": "99"})
            elif state == "busy":
                client.request("POST", "/answer", json.dumps({**LINE, "passage": "a b " * 240_000}))
            waiting(f"http://127.0.0.1:{port}")  # so the other request has been taken up
            server.terminate()
            output, _ = server.communicate(timeout=60)
        finally:
            server.kill()
    assert server.returncode == 0
    assert "Traceback" not in output


def test_the_openapi_schema_names_every_key_and_its_page_opens_offline(url, page, expect):
    operation = requests.get(f"{url}/openapi.json").json()["paths"]["/answer"]["post"]
    schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
    line = {"id": 1, "question": dev_inputs()[0]["question"], "explain": True, "per_token": True}
    assert set(schema["properties"]) - set(post(url, line).json()) == {"name", "warning"}
    assert set(post(url, line).json()) <= set(schema["properties"])
    page.goto(f"{url}/docs")
    expect(page.get_by_text("/health")).to_be_visible(timeout=30_000)
