"""The light half: its start beside the transformers pipeline's, and its answers beside torch's."""

import argparse
import sys
from statistics import median

import qa_plugin
from benchmarks import harness
from benchmarks.harness import TINYROBERTA

ASKED = "question='Who rang?', context='Ida slept while Bo rang twice.'"
OURS = f"import sys, qa_plugin; assert qa_plugin.load(*sys.argv[1:])({ASKED})['answer'] == 'Bo'"
PIPELINE = (
    "import sys, transformers; "
    f"assert transformers.pipeline('question-answering', sys.argv[1])({ASKED})['answer'] == 'Bo'"
)


def start(args: argparse.Namespace) -> None:
    """From the start of the process to the first answer, in turns, with all files at hand."""
    archive, log = args.out / "tinyroberta_int8/model.tar.gz", args.out / "light.log"
    if not archive.exists():
        harness.usage_of(harness.QA, "import", TINYROBERTA, "--int8", "--output", archive, log=log)
    commands = {
        "The pipeline": (sys.executable, "-c", PIPELINE, TINYROBERTA),
        "The default reader": (args.python, "-I", "-c", OURS),
        "tinyroberta in int8": (args.python, "-I", "-c", OURS, archive),
        "load(name), converted before": (sys.executable, "-c", OURS, TINYROBERTA),
        "qa --help": (args.python, "-I", "-m", "qa_plugin", "--help"),
    }
    turns = [[harness.usage_of(*each, log=log) for each in commands.values()] for _ in range(6)]
    rows = [
        [name, f"{median(u.seconds for u in usages):.2f}", f"{max(u.peak_mb for u in usages):.0f}"]
        for name, *usages in zip(commands, *turns[1:], strict=True)  # the first fills the caches
    ]
    print(harness.table(["", "Seconds", "Peak MB"], rows))


def same_spans(args: argparse.Namespace) -> None:
    exported, asked = args.out / "exported.tar.gz", harness.random_questions(2000)
    command = harness.QA, "export", args.archive, "--output", exported, "--force"
    harness.usage_of(*command, log=args.out / "light.log")
    predictor = qa_plugin.load(args.archive, precision="fp32").predictor
    predictor.pipeline.engine.scorer_of_few = None  # or small batches would run on ONNX here too
    results = predictor.predict_batch_json(asked), qa_plugin.load(exported)(asked)
    same = sum(
        (a["start"], a["end"]) == (b["start"], b["end"]) for a, b in zip(*results, strict=True)
    )
    print(f"torch and ONNX give the same span for {same:,} of {len(asked):,} questions")


def main() -> None:
    parser = harness.archive_options(__doc__)
    parser.add_argument("--python", default=sys.executable, help="that of a slim install")
    args = parser.parse_args()
    for part in harness.chosen([start, same_spans], args):
        part(args)


if __name__ == "__main__":
    main()
