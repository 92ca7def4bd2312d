"""The slim install: the light half of the package beside this folder, with no torch."""

from runpy import run_path
from shutil import copy

from setuptools import setup
from setuptools.command.build_py import build_py

NEEDS = run_path("../dependencies.py")
LIGHT_HALF = """
core text formats reading documents documents.converters runtime analysis server commands
"""


class BuildWithModels(build_py):
    """Puts the default reader and the reranker, with their card, inside the package."""

    def run(self):
        super().run()
        self.mkpath(target := f"{self.build_lib}/qa_plugin/bundle/pretrained")
        for name in ("reader.tar.gz", "reranker.tar.gz", "README.md"):
            copy(f"../pretrained/{name}", target)


setup(
    name="qa_plugin_slim",
    version=run_path("../qa_plugin/core/version.py")["VERSION"],
    description="Answers questions with qa_plugin's exported archives, without torch or AllenNLP",
    license="Apache-2.0",
    packages=["qa_plugin", *(f"qa_plugin.{name}" for name in LIGHT_HALF.split())],
    package_dir={"qa_plugin": "../qa_plugin"},
    package_data={"qa_plugin": ["py.typed", "pages/*"]},
    entry_points={"console_scripts": ["qa = qa_plugin.commands.main:main"]},
    cmdclass={"build_py": BuildWithModels},
    python_requires=">=3.10",
    install_requires=[*NEEDS["LIGHT"], *NEEDS["SERVE"]],
    extras_require={"words": NEEDS["WORDS"]},
)
