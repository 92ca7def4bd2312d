"""AllenNLP's own commands, under `qa`."""

import argparse
import json
from typing import Any

from allennlp.commands import ArgumentParserWithDefaults, Subcommand
from allennlp.common.plugins import import_plugins
from allennlp.common.util import import_module_and_submodules, install_sigterm_handler

from qa_plugin.commands.main import add_common
from qa_plugin.core.errors import InputError
from qa_plugin.core.progress import progress
from qa_plugin.runtime.options import parse_overrides

EXAMPLES = {
    "train": "qa train training_configs/bidaf.jsonnet -s runs/first",
    "evaluate": "qa evaluate runs/first/model.tar.gz fixtures/squad/dev.json",
    "find-lr": "qa find-lr training_configs/bidaf.jsonnet -s runs/rates",
    "predict": "qa predict runs/first fixtures/questions.jsonl --weights-file runs/first/best.th",
}


def run(name: str, arguments: list[str]) -> None:
    if name not in Subcommand.list_available():
        import_plugins()  # which may bring commands
    if name not in Subcommand.list_available():
        raise InputError(f"there is no command {name!r}; `qa --help` lists them")
    subparsers: Any = ArgumentParserWithDefaults(prog="qa").add_subparsers()
    command = Subcommand.by_name(name)()
    parser: argparse.ArgumentParser = command.add_subparser(subparsers)
    add_common(parser, EXAMPLES.get(name, f"qa {name} --help"))
    if name == "evaluate":
        parser.add_argument("--always-answer", action="store_true", help="never abstain")
    args = parser.parse_args(arguments)
    if getattr(args, "always_answer", False):
        args.overrides = json.dumps({**parse_overrides(args.overrides), "model.abstain_below": 0})
    if command.requires_plugins:
        import_plugins()
    for package in args.include_package:
        import_module_and_submodules(package)
    install_sigterm_handler()
    args.func(args)
    if name == "train" and not args.dry_run:
        message = "Wrote %s/model.tar.gz; the full log is beside it"
        progress.info(message, args.serialization_dir.rstrip("/"))
