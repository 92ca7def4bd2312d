import argparse
import json
import random

from more_itertools import chunked
from tqdm import tqdm

from qa_plugin.archives.trainable import Trainable
from qa_plugin.commands.options import MODEL_HELP, add_output, load_options
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.outputs import check_output
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.formats.entries import labelled_examples
from qa_plugin.models.pretrained import PretrainedTransformer
from qa_plugin.reading.windows import ENCODER_IN_ARCHIVE
from qa_plugin.runtime.archives import files_of_model, new_archive
from qa_plugin.training.pruning import measure, prune

EXAMPLE = "qa prune deepset/tinyroberta-squad2 train-v2.0.json --keep 0.5 --output pruned.tar.gz"
QUESTIONS, BATCH_SIZE = 1000, 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("data", help=f"labelled questions, of which {QUESTIONS:,} are read")
    parser.add_argument("--keep", type=float, default=0.5, help="the share of the layers' weights")
    add_output(parser, "the pruned archive")
    parser.set_defaults(overrides="")


def run(args: argparse.Namespace) -> None:
    if not 0 < args.keep <= 1:
        raise InputError("--keep is a share: above 0, and at most 1")
    check_output(args.output, [*files_of_model(args.model), args.data], force=args.force)
    with new_archive(args.output) as folder:
        opened = Trainable.open(args.model, folder, load_options(args))
        model, reader = opened.model, opened.reader
        if not isinstance(model, PretrainedTransformer):
            raise InputError(f"{args.model}: only a pretrained encoder can be pruned")
        examples = labelled_examples(reader.entries, args.data)
        random.Random(0).shuffle(examples)
        model.plan.skim, model.precision = True, "fp32"
        with located(args.data):
            tokenized = sorted(map(reader.tokenize, examples[:QUESTIONS]), key=len)
        with located(args.model):
            counted = tqdm(tokenized, unit=" questions", leave=False, disable=None)
            batches = (
                QuestionBatch(b, reader.token_indexers) for b in chunked(counted, BATCH_SIZE)
            )
            widths = prune(model, measure(model, batches), args.keep)

        description = json.loads((folder / ENCODER_IN_ARCHIVE).read_text(encoding="utf-8"))
        described = json.dumps({**description, "widths": widths})
        (folder / ENCODER_IN_ARCHIVE).write_text(described, encoding="utf-8")
        opened.int8 = None  # it is to be trained next
        opened.store()
    print(f"Wrote {args.output}; its attention and feed-forward blocks have {widths} units")
