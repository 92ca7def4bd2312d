"""Registers everything with AllenNLP. `qa_plugin` imports this as soon as AllenNLP is imported."""

import argparse
import sys
from typing import Any

import torch
from allennlp.commands import Subcommand
from allennlp.common.util import import_module_and_submodules

import qa_plugin.patches  # noqa: F401  # applied on import
from qa_plugin.commands import COMMANDS
from qa_plugin.commands.main import command_module
from qa_plugin.commands.process import become_command
from qa_plugin.core.lanes import within_quota
from qa_plugin.core.role import ROLE


class OurCommand(Subcommand):
    """One of `qa`'s commands, under `allennlp`."""

    def add_subparser(self, parser: Any) -> argparse.ArgumentParser:
        summary, module = COMMANDS[self.name].summary, command_module(self.name)
        command = parser.add_parser(self.name, description=summary, help=summary)
        module.add_arguments(command)
        command.set_defaults(func=module.run)
        return command


def _is_the_allennlp_command() -> bool:
    started_as = getattr(sys.modules["__main__"].__dict__.get("__spec__"), "name", None)
    return "allennlp.__main__" in (started_as, *sys.modules)


for _layer in ("data", "nn", "models", "training"):
    import_module_and_submodules(f"qa_plugin.{_layer}")
for _name in COMMANDS.keys() - Subcommand.list_available():
    Subcommand.register(_name)(type(_name, (OurCommand,), {}))
if _is_the_allennlp_command() and not ROLE.command:
    become_command(quiet=False, ours=False)
if ROLE.command and (_cores := within_quota(torch.get_num_threads())) < torch.get_num_threads():
    torch.set_num_threads(_cores)  # torch counts the host's cores, and not a container's share
