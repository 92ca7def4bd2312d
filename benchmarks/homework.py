"""Every part of the homework on the course's files, scored as its eval.py scores."""

from pathlib import Path

from allennlp_models.rc.tools.squad import compute_f1

from benchmarks import harness
from benchmarks.harness import Run

SEEDS = 1, 2, 3


def course_f1(answers: list[str], gold_file: str) -> float:
    """The mean over lines of the best F1 against a gold range, with `@@ ` deleted."""
    total, lines = 0.0, Path(gold_file).read_text(encoding="utf-8").splitlines()
    for answer, line in zip(answers, lines, strict=True):
        passage, _, ranges = (field.split() for field in line.split("\t"))
        spans = (passage[slice(*map(int, text.split("-")))] for text in ranges)
        gold = (" ".join(span).replace("@@ ", "") for span in spans)
        total += max(compute_f1(text, answer.replace("@@ ", "")) for text in gold)
    return total / len(lines)


def answers_of(run: Run) -> list[str]:
    output = run.folder / "answers.txt"
    if not output.exists():
        given = run.settings["validation_data_path"], "--predictor", "qa_lines", "--silent"
        log = run.folder / "predict.log"
        harness.allennlp("predict", run.archive, *given, "--output-file", output, log=log)
    return output.read_text(encoding="utf-8").splitlines()


def main() -> None:
    args = harness.options(__doc__).parse_args()
    mini, train, dev, codes = (
        harness.data(f"homework/{name}")
        for name in ("minitrain.txt", "train.txt.xz", "dev.txt", "bpe.codes")
    )
    out, configs = args.out / "homework", harness.CONFIGS / "homework"
    small, full = (
        {"codes": codes, **harness.paths(*pair)} for pair in ((mini, mini), (train, dev))
    )
    runs = [
        Run(out / f"{part}_seed{seed}", configs / f"{part}.jsonnet", {**small, "seed": seed})
        for part in ("part1", "part2")
        for seed in SEEDS
    ] + [
        Run(out / name, configs / f"{name}.jsonnet", full)
        for name in ("part3", "best", "best_seq2seq")
    ]
    results = harness.train_all(runs, args)

    rows = []
    for run in runs:
        if result := results.get(run.folder.name):
            f1 = course_f1(answers_of(run), run.settings["validation_data_path"])
            perplexity = result.get("best_validation_perplexity")
            rows.append(
                [
                    run.folder.name,
                    result["epoch"] + 1,
                    f"{result['seconds'] / 60:.1f}",
                    f"{perplexity:.3f}" if perplexity else "",
                    f"{result['best_validation_loss_sum']:,.1f}",
                    f"{100 * f1:.1f}",
                ]
            )
    print(harness.table(["run", "epochs", "minutes", "perplexity", "summed loss", "F1"], rows))


if __name__ == "__main__":
    main()
