"""DistilBERT-SQuAD, imported and exported, beside the transformers pipeline; MiniLM, fine-tuned."""

import time
from pathlib import Path

from transformers import pipeline

import qa_plugin
from benchmarks import harness

NAME = harness.DISTILBERT


def archives(out: Path) -> dict[str, Path]:
    imported, exported = (out / name / "model.tar.gz" for name in ("distilbert", "distilbert_int8"))
    for archive, command in (
        (imported, ["import", NAME]),
        (exported, ["export", imported, "--int8"]),
    ):
        if not archive.exists():
            harness.allennlp(*command, "--output", archive, log=archive.with_name("making.log"))
    return {"imported": imported, "exported in int8": exported}


def _score_dev(archive: Path) -> None:
    metrics = harness.evaluate(archive, harness.data(harness.SQUAD_DEV))
    print(f"{archive.parent.name}: {100 * metrics['em']:.2f} EM, {100 * metrics['f1']:.2f} F1")


def accuracy(out: Path) -> None:
    _score_dev(archives(out)["imported"])


def int8_accuracy(out: Path) -> None:
    _score_dev(archives(out)["exported in int8"])


def speed(out: Path) -> None:
    asked = harness.random_questions(400)
    questions, contexts = ([record[key] for record in asked] for key in ("question", "passage"))
    measured = {}

    def time_call(name: str, ask: qa_plugin.Answerer) -> None:
        started = time.perf_counter()
        results = ask(question=questions, context=contexts)
        measured[name] = time.perf_counter() - started, results

    # With our limit on an answer's tokens; its own default is 15.
    time_call("transformers pipeline", pipeline("question-answering", NAME, max_answer_len=30))
    path = harness.write_questions(out / "questions.jsonl", asked)
    for name, archive in archives(out).items():
        time_call(f"{name}, Python API", qa_plugin.load(archive))
        seconds = harness.time_prediction(archive, path)[1]
        measured[f"{name}, allennlp predict"] = seconds, harness.answers_of(archive)

    base = measured["transformers pipeline"][0]
    rows = [
        [name, f"{len(asked) / took:.1f} ({base / took:.1f}x)", f"{harness.f1(results, asked):.2f}"]
        for name, (took, results) in measured.items()
    ]
    print(harness.table(["", "questions/s", "F1"], rows))


def squad2(out: Path) -> None:
    """Its card has 82.0 F1."""
    data = harness.data("squad/dev-v2.0.json.gz")
    for name, options in {"tinyroberta_int8": ["--int8"], "tinyroberta": []}.items():
        archive = out / name / "model.tar.gz"
        if not archive.exists():
            command = "import", harness.TINYROBERTA, *options, "--output", archive
            harness.allennlp(*command, log=archive.with_name("making.log"))
        print(f"{name}: {100 * harness.evaluate(archive, data)['f1']:.2f} F1")


def fine_tuning(out: Path) -> None:
    paths = harness.paths(harness.data(harness.SQUAD_TRAIN), harness.data(harness.SQUAD_DEV))
    result = harness.Run(
        out / "minilm", harness.CONFIGS / "squad/pretrained.jsonnet", paths
    ).train()
    em, f1 = (100 * result[f"validation_{key}"] for key in ("em", "f1"))
    print(f"MiniLM: {em:.1f} EM, {f1:.1f} F1 in {result['seconds'] / 60:.1f} minutes")


def main() -> None:
    args = harness.options(__doc__).parse_args()
    harness.data(harness.SQUAD_DEV)
    for part in harness.chosen([accuracy, int8_accuracy, speed, squad2, fine_tuning], args):
        part(args.out)


if __name__ == "__main__":
    main()
