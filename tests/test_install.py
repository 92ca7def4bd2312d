import json
import shutil
import sys
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

import qa_plugin
from qa_plugin import InputError
from qa_plugin.core.bundle import DEFAULT_ARCHIVE, FOLDERS, SHIPPED_ARCHIVE
from qa_plugin.core.installs import INSTALL_ALLENNLP, INSTALL_FULL
from tests.support import DEV, ROOT, run


def test_the_readme_has_the_lines_that_errors_give():
    assert all(
        line in (ROOT / "README.md").read_text() for line in (INSTALL_FULL, INSTALL_ALLENNLP)
    )


def test_the_pins_satisfy_what_setup_py_declares(monkeypatch):
    declared = {}
    monkeypatch.setattr("setuptools.setup", declared.update)
    exec((ROOT / "setup.py").read_text(), {})

    def applying(lines):
        return [r for r in map(Requirement, lines) if not r.marker or r.marker.evaluate()]

    pinned = applying((ROOT / "requirements.txt").read_text().splitlines())
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pinned}
    for wanted in applying(declared["install_requires"] + declared["extras_require"]["dev"]):
        assert versions[wanted.name.lower()] in wanted.specifier, wanted


def test_the_wheel_carries_the_bundle_and_the_pages(tmp_path):
    source, site, mine = (tmp_path / name for name in ("source", "site", "my experiment"))
    for name in ("qa_plugin", *FOLDERS):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "dependencies.py", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    run(sys.executable, "-c", build, cwd=source)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert len(list(site.glob("qa_plugin/pages/*"))) == len(list(ROOT.glob("qa_plugin/pages/*")))
    (site / "qa_plugin/bundle/fixtures/from_the_wheel").touch()
    run(sys.executable, "-m", "qa_plugin", "init", mine, cwd=site)
    assert (mine / "fixtures/from_the_wheel").exists()
    assert (mine / ".allennlp_plugins").read_text() == (ROOT / ".allennlp_plugins").read_text()
    for name in ("training_configs/lib/base.libsonnet", "pretrained/bidaf-squad.tar.gz"):
        assert (mine / name).read_bytes() == (ROOT / name).read_bytes()


def test_init_replaces_nothing(allennlp, tmp_path):
    (tmp_path / "training_configs").mkdir()
    with pytest.raises(InputError, match="training_configs: it exists already"):
        allennlp("init", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["training_configs"]


@pytest.mark.classic
def test_the_default_reader_is_small_answers_and_abstains(qa, tmp_path):
    assert DEFAULT_ARCHIVE.stat().st_size <= 45_000_000
    ask, passage = qa_plugin.load(), "The </s> bridge opened in 1932."
    results = ask(["when did the bridge open", "Who painted the ceiling?"], passage)
    assert [result["answer"] for result in results] == ["1932", ""]

    (data := tmp_path / "a.csv").write_text(
        f"question,context,answer\nWho sang the opera?,{passage},\n"
    )
    for options in ([], ["--always-answer"]):
        qa("evaluate", DEFAULT_ARCHIVE, data, "--predictions-output-file", tmp_path / "p", *options)
        assert bool(json.loads((tmp_path / "p").read_text())["answer"]) == bool(options)


@pytest.mark.classic
def test_the_shipped_archive_is_small_and_answers_the_sample(allennlp, tmp_path):
    assert SHIPPED_ARCHIVE.stat().st_size <= 25_000_000
    allennlp("evaluate", SHIPPED_ARCHIVE, DEV, "--output-file", tmp_path / "metrics.json")
    assert json.loads((tmp_path / "metrics.json").read_text())["f1"] > 0.8
