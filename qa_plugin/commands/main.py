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
qa ask notes/ "When did the bridge open?"
qa index notes/ --output notes.index"""
_VERBOSE = "--verbose"


def main(argv: Optional[Sequence[str]] = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    become_command(quiet=_VERBOSE not in arguments, ours=True)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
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
    parser = argparse.ArgumentParser(prog=f"qa {name}", description=COMMANDS[name].summary)
    command.add_arguments(parser)
    add_common(parser, command.EXAMPLE)
    args, unknown = parser.parse_known_args(rest)
    if name == "predict" and command.needs_allennlp(args, unknown):
        return run_allennlp(name, rest)
    # Its question is optional, and argparse would not find it after an option.
    command.run((parser.parse_intermixed_args if name == "ask" else parser.parse_args)(rest))


def command_module(name: str) -> Any:
    """Imports it, or says what to install for it."""
    module = f"qa_plugin.commands.{COMMANDS[name].module}"
    return import_module(module) if COMMANDS[name].light else training_half(module, f"`qa {name}`")


def run_allennlp(name: str, arguments: list[str]) -> None:
    if name not in COMMANDS and not name.replace("-", "").isalpha():
        _overview().error(f"there is no command {name!r}")
    training_half("qa_plugin.commands.stock", f"`qa {name}`").run(name, arguments)


def add_common(parser: argparse.ArgumentParser, example: str) -> None:
    """What every command has: an example, and two options."""
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "example:\n" + "\n".join(f"  {line}" for line in example.splitlines())
    parser.add_argument(_VERBOSE, action="store_true", help="show every library's log and warnings")
    parser.add_argument(
        "--include-package", action="append", default=[], help="with your own parts"
    )


def _overview() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:11}{command.summary}" for name, command in COMMANDS.items())
    others = "AllenNLP's other commands, such as find-lr, also run here."
    parser = argparse.ArgumentParser(prog="qa", usage="qa COMMAND [--help] ...")
    parser.description = f"Finds answers in texts.\n\ncommands:\n{listing}\n\n{others}"
    add_common(parser, EXAMPLE)
    parser.add_argument("--version", action="version", version=f"qa_plugin {VERSION}")
    return parser
