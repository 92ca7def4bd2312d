import re
import shlex
import shutil
from pathlib import Path

import pytest
from allennlp.common import Params, Registrable

from tests.encoders import tiny_classifier, tiny_encoder
from tests.image_encoders import tiny_image_encoder
from tests.stock import stock_bidaf
from tests.support import DEV, ROOT, code_blocks, run, tiny_config

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "pretrained/README.md", *sorted(ROOT.glob("docs/*.md"))]
# Run by .ci/run, benchmarks.installs, test_server.py and test_training.py.
ELSEWHERE = re.compile(r"make |pip |\. \.venv|curl |qa --help|.* --node-rank ")
SAMPLE_FOR_SQUAD = f"{{ train_data_path: '{DEV}', validation_data_path: '{DEV}' }}"


@pytest.fixture
def experiment(allennlp, tmp_path, monkeypatch):
    """A folder from `init`, with small stand-ins for what the manual downloads or assumes."""
    allennlp("init", tmp_path / "experiment")
    monkeypatch.chdir(tmp_path / "experiment")
    monkeypatch.setattr("uvicorn.Server.run", lambda *_, **__: None)
    shutil.copytree(tiny_encoder("distilbert"), "distilbert/distilbert-base-cased-distilled-squad")
    shutil.copytree(tiny_encoder("roberta"), "deepset/tinyroberta-squad2")
    shutil.copytree(tiny_encoder(), "sentence-transformers/all-MiniLM-L6-v2")
    shutil.copytree(tiny_classifier(), "cross-encoder/nli-deberta-v3-xsmall")
    shutil.copytree(tiny_image_encoder("dinov2"), "facebook/dinov2-small")
    Path("homework").mkdir()
    shutil.copy("fixtures/tab/dev.txt", "homework/minitrain.txt")


def run_command(command, programs, tmp_path):
    program, *arguments = shlex.split(command.replace("python -m qa_plugin", "qa"), True)
    if program not in programs:
        return run("sh", "-c", command, cwd=None)
    if "stock-bidaf.tar.gz" in arguments:
        shutil.copy(stock_bidaf(tmp_path)[2], "stock-bidaf.tar.gz")
    if arguments[0] == "train":
        config = Path(arguments[1]).resolve()
        downloads = Params.from_file(config)["train_data_path"].startswith("http")
        mixin = SAMPLE_FOR_SQUAD if downloads else "{}"
        arguments[1] = tiny_config(tmp_path, str(config.with_suffix("")), mixin)
    programs[program](*arguments, *["--port", 0] * (arguments[0] == "serve"))


@pytest.mark.parametrize("page", list(filter(code_blocks, PAGES)), ids=lambda page: page.stem)
def test_the_manuals_commands_and_snippets_run(experiment, allennlp, qa, tmp_path, page):
    names = {"__name__": __name__}
    for language, text in code_blocks(page):
        if language == "python" and "import ray" not in text:  # benchmarks.ray_data runs that
            exec(text, names)
        elif language == "jsonnet":
            path = Path(text.split()[1].rstrip(":"))
            path.write_text(text)
            assert Params.from_file(path)["model"]
        elif language == "sh":
            # A command goes on after a backslash, and in indented lines.
            for command in re.split(r"\n(?! )", text.replace("\\\n", "").strip()):
                if not ELSEWHERE.match(command):
                    run_command(command, {"allennlp": allennlp, "qa": qa}, tmp_path)


def test_the_manual_lists_exactly_the_registered_names():
    registered = {name for names in Registrable._registry.values() for name in names}
    listed = re.findall(r"`(qa_\w+)`", (ROOT / "docs/configs.md").read_text())
    assert set(listed) == {name for name in registered if name.startswith("qa_")}


def test_links_between_pages_lead_somewhere():
    links = [
        (p, link) for p in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", p.read_text())
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
