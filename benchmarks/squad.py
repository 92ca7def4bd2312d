"""The quick recipe on all of SQuAD, and whether `evaluate` and `predict` agree on it."""

import json
from pathlib import Path

from allennlp_models.rc.tools import squad as official

from benchmarks import harness
from benchmarks.harness import Json

FP32 = "-o", '{"model.precision": "fp32"}'


def predict(archive: Path, name: str, *arguments: object) -> dict[str, str]:
    output = archive.with_name(f"{name}.jsonl")
    given = harness.data(harness.SQUAD_DEV), "--use-dataset-reader", "--output-file", output
    harness.allennlp(
        "predict", archive, *given, "--silent", *arguments, log=output.with_suffix(".log")
    )
    return {line["id"]: line["answer"] for line in map(json.loads, output.read_text().splitlines())}


def official_score(answers: dict[str, str]) -> Json:
    """By the official script's functions, as allennlp-models ships them."""
    questions = harness.records(harness.paragraphs(harness.SQUAD_DEV))
    return {
        name: sum(max(metric(a["text"], answers[q["id"]]) for a in q["answers"]) for q in questions)
        / len(questions)
        for name, metric in (("em", official.compute_exact), ("f1", official.compute_f1))
    }


def main() -> None:
    args = harness.options(__doc__).parse_args()
    dev = harness.data(harness.SQUAD_DEV)
    settings = harness.squad_settings(args.vectors)
    run = harness.Run(args.out / "quick", harness.CONFIGS / "squad" / "quick.jsonnet", settings)
    result = run.train()
    print(f"Trained in {result['seconds'] / 60:.1f} minutes")

    single, batched = (predict(run.archive, f"size{n}", "--batch-size", n) for n in (1, 64))
    scores = {
        "training's validation": {key: result[f"validation_{key}"] for key in ("em", "f1")},
        "predict, official scorer": official_score(batched),
        "evaluate, fp32": harness.evaluate(run.archive, dev, *FP32),
        "predict, fp32, official scorer": official_score(predict(run.archive, "fp32", *FP32)),
    }
    rows = [[name, f"{100 * s['em']:.4f}", f"{100 * s['f1']:.4f}"] for name, s in scores.items()]
    print(harness.table(["", "EM", "F1"], rows))
    same = sum(single[key] == batched[key] for key in batched) / len(batched)
    print(f"Answers that are identical at batch sizes 1 and 64: {same:.2%} of {len(batched):,}")


if __name__ == "__main__":
    main()
