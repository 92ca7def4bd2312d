import logging
import os
import shutil
import sys
from functools import cache

import pytest
import torch
from allennlp.commands import main

import qa_plugin  # noqa: F401
from qa_plugin.commands.main import run as run_qa
from tests.support import ROOT, train

try:
    from hypothesis import settings
except ImportError:  # the classic stack is a plain install, without development tools
    collect_ignore = ["test_parser_properties.py"]
else:
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Hugging Face checkpoints are converted into a cache, which must not be the user's."""
    folder = str(tmp_path_factory.mktemp("assets"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QA_CACHE", folder)
        yield


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """Configs name their data from the root, and training rewires logging and the streams."""
    monkeypatch.chdir(ROOT)
    for name in ("stdout", "stderr", "excepthook"):
        monkeypatch.setattr(sys, name, getattr(sys, name))
    monkeypatch.setattr(logging.getLogger(), "handlers", list(logging.getLogger().handlers))
    torch.manual_seed(0)


@pytest.fixture
def two_threads(monkeypatch):
    """Whatever the machine has, so that there are two lanes."""
    before = torch.get_num_threads()
    monkeypatch.setattr("qa_plugin.nn.execution.lanes.within_quota", lambda cores: cores)
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def archive_of(tmp_path_factory):
    return cache(lambda name, mixin="{}": train(tmp_path_factory.mktemp("trained"), name, mixin))


@pytest.fixture
def allennlp(monkeypatch):
    """The `allennlp` command in this process, which spares its start-up."""
    monkeypatch.setattr("allennlp.commands.import_plugins", lambda: None)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["allennlp", *map(str, arguments)])
        main()

    return call


@pytest.fixture
def qa(monkeypatch):
    """The same for `qa`. It leaves the process untuned, and raises what the command would print."""
    monkeypatch.setattr("qa_plugin.commands.stock.import_plugins", lambda: None)
    monkeypatch.setattr("qa_plugin.commands.stock.install_sigterm_handler", lambda: None)
    return lambda *arguments: run_qa(list(map(str, arguments)))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and "QA_NEEDS_BROWSER" not in os.environ:
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """A tab on which no script may fail, and nothing may be loaded from another host."""
    tab, faults = browser.new_page(), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: "Policy" in message.text and faults.append(message.text))

    def keep_local(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            return route.continue_()
        faults.append(route.request.url)
        route.abort()

    tab.route("**/*", keep_local)
    yield tab
    tab.close()
    assert faults == []
