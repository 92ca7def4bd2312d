"""Options that several commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Optional

from tqdm import tqdm

from qa_plugin.documents.building import Progress
from qa_plugin.runtime.api import Answerer
from qa_plugin.runtime.options import LoadOptions, parse_overrides
from qa_plugin.runtime.pipeline import RETRIEVE

MODEL_HELP = "an archive, or the name or folder of a Hugging Face QA model"


def add_output(parser: argparse.ArgumentParser, what: str, default: Optional[str] = None) -> None:
    parser.add_argument("--output", required=default is None, default=default, help=what)
    add_force(parser)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an output that exists")


def add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--overrides", default="", help="of the config; never stored")


def add_no_answer(parser: argparse.ArgumentParser) -> None:
    """Without either, a model that learned to abstain does."""
    either = parser.add_mutually_exclusive_group()
    flag: dict[str, Any] = {"dest": "no_answer", "action": "store_const"}
    either.add_argument("--no-answer", const=True, help="the model learned to abstain", **flag)
    either.add_argument("--always-answer", const=False, help="never abstain", **flag)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    add_no_answer(parser)
    skim = "read only the promising sentences; by default, of long passages"
    parser.add_argument("--skim", action=argparse.BooleanOptionalAction, help=skim)
    parser.add_argument("--cuda-device", type=int, default=-1, help="the GPU's number")


def add_retrieve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--retrieve", type=positive, default=RETRIEVE, help="most passages read")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def progress_bar(
    total: Optional[int] = None, *, wanted: bool = True, unit: str = "questions", **more: Any
) -> tqdm:
    """It shows only on a terminal, and is gone at the end."""
    disable = None if wanted else True
    return tqdm(total=total, unit=f" {unit}", leave=False, disable=disable, **more)


@contextmanager
def indexing_bar() -> Iterator[Progress]:
    """It counts files, and the passages of each, since one file may be all there is."""
    with progress_bar(unit="files", miniters=0, delay=0.2) as bar:

        def show(done: int, total: int, passages: int) -> None:
            bar.total, bar.postfix = total, f"{passages:,} passages"
            bar.update(done - bar.n)
            if done == total:
                bar.close()  # before the skipped files are listed

        yield show


def load_options(args: argparse.Namespace, *, lone_questions: bool = False) -> LoadOptions:
    """From those of the options above that a command has."""
    return LoadOptions(
        parse_overrides(args.overrides),
        cuda_device=getattr(args, "cuda_device", -1),
        no_answer=getattr(args, "no_answer", None),
        skim=getattr(args, "skim", None),
        packages=args.include_package,
        lone_questions=lone_questions,
        any_task=getattr(args, "any_task", False),
    )


def load_answerer(
    name: str,
    args: argparse.Namespace,
    index: Optional[str] = None,
    *,
    lone_questions: bool = False,
) -> Answerer:
    options = load_options(args, lone_questions=lone_questions)
    with indexing_bar() as progress:
        return Answerer(name, options, index, getattr(args, "retrieve", RETRIEVE), progress)
