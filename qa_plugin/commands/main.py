"""`qa COMMAND`: prints results, progress and errors, and the rest only with `--verbose`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Optional

from qa_plugin.commands import COMMANDS
from qa_plugin.commands.process import become_command, exit_status
from qa_plugin.core.installs import training_half
from qa_plugin.core.version import VERSION

EXAMPLE = """\
qa import deepset/tinyroberta-squad2 --int8 --output reader.tar.gz
qa ask reader.tar.gz notes/ "When did the bridge open?\""""
_VERBOSE = "--verbose"


def main(argv: Optional[Sequence[str]] = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    become_command(quiet=_VERBOSE not in arguments, ours=True)
    try:
        run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except BaseException as error:
        if (status := exit_status(error)) is None:
            raise
        sys.exit(status)


def run(arguments: list[str]) -> None:
    name = next((word for word in arguments if word != _VERBOSE), "--help")
    if name.startswith("-"):
        _overview().parse_args([name])
    rest = [word for word in arguments if word != _VERBOSE][1:]
    if name not in COMMANDS or not COMMANDS[name].module:
        return run_allennlp(name, rest)
    command = command_module(name)
    parser = new_parser(name, command.EXAMPLE)
    command.add_arguments(parser)
    parser.add_argument(
        "--include-package", action="append", default=[], help="with your own parts"
    )
    args, unknown = parser.parse_known_args(rest)
    if name == "predict" and (unknown or command.needs_allennlp(args)):
        return run_allennlp(name, rest)
    command.run(parser.parse_args(rest))


def command_module(name: str) -> Any:
    module = f"qa_plugin.commands.{COMMANDS[name].module}"
    return import_module(module) if COMMANDS[name].light else training_half(module, f"`qa {name}`")


def run_allennlp(name: str, arguments: list[str]) -> None:
    if name not in COMMANDS and not name.replace("-", "").isalpha():
        _overview().error(f"there is no command {name!r}")
    training_half("qa_plugin.commands.stock", f"`qa {name}`").run(name, arguments)


def new_parser(name: str, example: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"qa {name}")
    describe(parser, COMMANDS[name].summary + ".", example)
    return parser


def describe(parser: argparse.ArgumentParser, description: Optional[str], example: str) -> None:
    parser.formatter_class, parser.description = argparse.RawDescriptionHelpFormatter, description
    parser.epilog = "example:\n" + "\n".join(f"  {line}" for line in example.splitlines())
    parser.add_argument(_VERBOSE, action="store_true", help="show every library's log and warnings")


def _overview() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:11}{command.summary}" for name, command in COMMANDS.items())
    others = "AllenNLP's other commands, such as find-lr, also run here."
    parser = argparse.ArgumentParser(prog="qa", usage="qa COMMAND [--help] ...")
    describe(parser, f"Finds answers in texts.\n\ncommands:\n{listing}\n\n{others}", EXAMPLE)
    parser.add_argument("--version", action="version", version=f"qa_plugin {VERSION}")
    return parser
