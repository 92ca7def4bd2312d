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
MISPLACED_REFUSED = 0.96  # of the questions that are asked of another article's paragraph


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
    """
    The lowest that refuses `MISPLACED_REFUSED`. On text unlike Wikipedia the model is less sure,
    so any higher one would lose many right answers there.
    """
    engine = qa_plugin.load(archive).pipeline.engine
    misplaced = some(harness.misplaced(harness.articles(harness.SQUAD2_TRAIN)[::20]), 2000)
    path = harness.write_questions(archive.with_name("misplaced.jsonl"), misplaced)
    pairs, decoder = scored(engine, examples_of(squad_entries(path))), engine.decoder
    confidence = [outcome(decoder, *pair, decoder.temperature)[1] for pair in pairs]
    return float(numpy.quantile(confidence, MISPLACED_REFUSED))


def pack(calibrated: Path, shipped: Path) -> None:
    threshold = default_threshold(calibrated)
    with new_archive(shipped, compression=9) as folder:
        unpack(calibrated, folder)
        update_model_config(folder, {"abstain_below": round(threshold, 5)})
        # In a form that the classic stack's `tokenizers` reads, and reads alike.
        definition = json.loads((folder / TOKENIZER_IN_ARCHIVE).read_text(encoding="utf-8"))
        definition["model"]["merges"] = list(map(" ".join, definition["model"]["merges"]))
        (folder / TOKENIZER_IN_ARCHIVE).write_text(json.dumps(definition | {"added_tokens": []}))
    print(f"{shipped}: {shipped.stat().st_size / 1e6:.1f} MB; it abstains below {threshold:.5f}")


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
