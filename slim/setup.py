"""The slim install: the light half of the package beside this folder, with no torch."""

from runpy import run_path

from setuptools import setup

NEEDS = run_path("../dependencies.py")
LIGHT_HALF = "core text formats reading documents runtime analysis server commands"

setup(
    name="qa_plugin_slim",
    version=run_path("../qa_plugin/core/version.py")["VERSION"],
    description="Answers questions with qa_plugin's exported archives, without torch or AllenNLP",
    license="Apache-2.0",
    packages=["qa_plugin", *(f"qa_plugin.{name}" for name in LIGHT_HALF.split())],
    package_dir={"qa_plugin": "../qa_plugin"},
    package_data={"qa_plugin": ["py.typed", "pages/*"]},
    entry_points={"console_scripts": ["qa = qa_plugin.commands.main:main"]},
    python_requires=">=3.10",
    install_requires=[*NEEDS["LIGHT"], *NEEDS["ONNX_RUNTIME"], *NEEDS["SERVE"]],
    extras_require={"words": NEEDS["WORDS"]},
)
