import argparse
from typing import Any

from allennlp.commands import Subcommand


class Command(Subcommand):
    """A subcommand whose help is its docstring."""

    def add_subparser(self, parser: Any) -> argparse.ArgumentParser:
        command = parser.add_parser(self.name, description=self.__doc__, help=self.__doc__)
        self.add_arguments(command)
        command.set_defaults(func=self.run)
        return command

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        raise NotImplementedError

    def run(self, args: argparse.Namespace) -> None:
        raise NotImplementedError
