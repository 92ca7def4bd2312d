"""
Makes the default reader: prunes tinyroberta, distils it, exports it, and calibrates it.

Every twentieth article of SQuAD 2.0's training set is held out. Nothing here reads a dev set.
"""

import json
import random
from pathlib import Path

import numpy

import qa_plugin
from benchmarks import harness
from benchmarks.harness import QA, TINYROBERTA, Json
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.formats.entries import examples_of
from qa_plugin.formats.squad import squad_entries
from qa_plugin.reading.calibration import outcome, scored
from qa_plugin.runtime.archives import new_archive, unpack, update_model_config
from qa_plugin.text.subwords import TOKENIZER_IN_ARCHIVE

KEEP, SAMPLED, QUESTIONS = 0.45, 28_000, 20_000
FOR_PRUNING, FOR_CALIBRATION = 1_500, 3_000
ABSTAINING_COSTS = 0.5  # F1, on Wikipedia. On other text it is several times that


def some(questions: list[Json], count: int) -> list[Json]:
    """In their order, so that neighbouring passages stay neighbours."""
    order = list(range(len(questions)))
    random.Random(0).shuffle(order)
    return [questions[index] for index in sorted(order[:count])]


def held_out(count: int = FOR_CALIBRATION) -> list[Json]:
    articles = harness.articles(harness.SQUAD2_TRAIN)[::20]
    return some(harness.records(p for article in articles for p in article), count)


def train(out: Path, questions: int) -> Path:
    articles = [a for number, a in enumerate(harness.articles(harness.SQUAD2_TRAIN)) if number % 20]
    rest = harness.records(p for article in articles for p in article)
    teacher, pruned = out / "teacher.tar.gz", out / "pruned.tar.gz"
    sample = harness.write_questions(out / "pruning.jsonl", some(rest, FOR_PRUNING))
    make(teacher, "import", TINYROBERTA, "--int8")
    make(pruned, "prune", TINYROBERTA, sample, "--keep", KEEP)
    chosen = some(rest, max(SAMPLED, questions))[:questions]
    settings = {
        "train_data_path": str(harness.write_questions(out / "train.jsonl", chosen)),
        "teacher": str(teacher),
        "teacher_cache": str(out / "soft_labels.jsonl"),
        "student": str(pruned),
    }
    run = harness.Run(out / "run", harness.CONFIGS / "squad/reader.jsonnet", settings)
    print(f"Trained in {run.train()['training_seconds'] / 60:.0f} minutes")
    return run.archive


def make(archive: Path, *command: object) -> Path:
    if not archive.exists():
        harness.usage_of(QA, *command, "--output", archive, log=archive.with_name("making.log"))
    return archive


def default_threshold(archive: Path) -> float:
    """The highest that costs the held-out answerable questions `ABSTAINING_COSTS`."""
    engine = qa_plugin.load(archive).pipeline.engine
    misplaced = harness.misplaced(harness.articles(harness.SQUAD2_TRAIN)[::20])

    def outcomes(questions: list[Json]) -> numpy.ndarray:
        path = harness.write_questions(archive.with_name("asked.jsonl"), questions)
        pairs = scored(engine, examples_of(squad_entries(path)))
        decoder = engine.decoder
        return numpy.array([outcome(decoder, *pair, decoder.temperature) for pair in pairs]).T

    _, confidence, _, gain = outcomes([each for each in held_out() if each["answers"]])
    order = confidence.argsort()
    cost = -100 * gain[order].cumsum() / len(order)
    threshold = float(confidence[order][cost.searchsorted(ABSTAINING_COSTS)])
    refused = (outcomes(some(misplaced, 500))[1] < threshold).mean()
    print(f"By default it abstains below {threshold:.4f}: for {refused:.1%} of misplaced questions")
    return threshold


def pack(calibrated: Path, shipped: Path) -> None:
    threshold = default_threshold(calibrated)
    with new_archive(shipped, compression=9) as folder:
        unpack(calibrated, folder)
        update_model_config(folder, {"abstain_below": round(threshold, 4)})
        # In a form that the classic stack's `tokenizers` reads, and reads alike.
        definition = json.loads((folder / TOKENIZER_IN_ARCHIVE).read_text(encoding="utf-8"))
        definition["model"]["merges"] = list(map(" ".join, definition["model"]["merges"]))
        (folder / TOKENIZER_IN_ARCHIVE).write_text(json.dumps(definition | {"added_tokens": []}))
    print(f"{shipped}: {shipped.stat().st_size / 1e6:.1f} MB")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--questions", type=int, default=QUESTIONS, help="to train on")
    args = parser.parse_args()
    out = args.out / "reader"
    exported = make(out / "exported.tar.gz", "export", train(out, args.questions), "--int8")
    questions = harness.write_questions(out / "held_out.jsonl", held_out())
    calibrated = make(out / "calibrated.tar.gz", "calibrate", exported, questions)
    print(calibrated.with_name("making.log").read_text())  # with the threshold for SQuAD 2.0
    pack(calibrated, out / DEFAULT_ARCHIVE.name)


if __name__ == "__main__":
    main()
