import sys

from packaging.requirements import Requirement

from tests.support import ROOT, run

LINE = "pip install --no-deps allennlp==2.10.1 allennlp-models==2.10.1"


def test_without_allennlp_the_import_names_the_readmes_line():
    result = run(sys.executable, "-S", "-c", "import qa_plugin", check=False)
    assert LINE in result.stderr
    assert LINE in (ROOT / "README.md").read_text()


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
