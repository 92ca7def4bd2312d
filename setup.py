"""The full package: both halves. slim/setup.py installs only the light one."""

from runpy import run_path
from shutil import copytree, ignore_patterns

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

NEEDS = run_path("dependencies.py")


def on(pythons, *groups):
    return [f"{each}; python_version {pythons}" for group in groups for each in NEEDS[group]]


SERVE = [*NEEDS["SERVE"], 'uvloop; sys_platform != "win32"', *on('< "3.11"', "CLASSIC_SERVE")]


class BuildWithBundle(build_py):
    """Puts what `init` hands out inside the package. In a clone it stands beside it."""

    def run(self):
        super().run()
        for name in ("fixtures", "pretrained", "training_configs"):
            target = f"{self.build_lib}/qa_plugin/bundle/{name}"
            copytree(name, target, ignore=ignore_patterns(".*"), dirs_exist_ok=True)


setup(
    name="qa_plugin",
    version=run_path("qa_plugin/core/version.py")["VERSION"],
    description="Fast reading comprehension for AllenNLP",
    license="Apache-2.0",
    packages=find_packages(include=["qa_plugin*"]),
    package_data={"qa_plugin": ["py.typed", "pages/*"]},
    entry_points={"console_scripts": ["qa = qa_plugin.commands.main:main"]},
    cmdclass={"build_py": BuildWithBundle},
    python_requires=">=3.10",
    install_requires=[
        *NEEDS["LIGHT"],
        *NEEDS["WORDS"],
        *NEEDS["TASKS"],
        *NEEDS["REGISTERING"],
        *on('< "3.11"', "CLASSIC"),
        *on('>= "3.11"', "CURRENT"),
    ],
    extras_require={"serve": SERVE, "dev": [*SERVE, *NEEDS["TOOLS"]]},
)
