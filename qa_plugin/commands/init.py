import argparse
import shlex
import shutil
from pathlib import Path

from qa_plugin.core.bundle import BUNDLE, FOLDERS
from qa_plugin.core.errors import InputError
from qa_plugin.core.installs import INSTALL_FULL
from qa_plugin.core.outputs import staged, write_lines

EXAMPLE = "qa init my_experiment"
PLUGINS_FILE = ".allennlp_plugins"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)


def run(args: argparse.Namespace) -> None:
    if not all((BUNDLE / name).is_dir() for name in FOLDERS):
        raise InputError(f"`qa init` needs the full package. In a clone, run:\n    {INSTALL_FULL}")
    for name in (*FOLDERS, PLUGINS_FILE):  # they may hold the user's work, so there is no --force
        if (args.folder / name).exists() or (args.folder / name).is_symlink():
            raise InputError(f"{args.folder / name}: it exists already")
    for name in FOLDERS:
        with staged(args.folder / name) as partial:
            shutil.copytree(BUNDLE / name, partial, copy_function=shutil.copyfile)
    write_lines(args.folder / PLUGINS_FILE, ["qa_plugin"])
    print(f"Next:\n  cd {shlex.quote(str(args.folder))}")
    print("  qa train training_configs/bidaf.jsonnet -s runs/first")
