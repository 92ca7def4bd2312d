"""Stock BiDAF and ours, side by side on the same SQuAD questions. Needs an idle machine."""

import json

from benchmarks import harness
from benchmarks.harness import CONFIGS, ROOT, Run

STOCK, SAME = (ROOT / "benchmarks" / f"{name}_bidaf.jsonnet" for name in ("stock", "same"))


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--questions", type=int, default=2000)
    args = parser.parse_args()
    out, count = args.out / "speed", args.questions
    out.mkdir(parents=True, exist_ok=True)
    train, questions = out / "train.json", out / "questions.jsonl"
    train.write_text(
        json.dumps({"data": [{"paragraphs": harness.sample(harness.SQUAD_TRAIN, count)}]})
    )
    harness.write_questions(questions, harness.sample(harness.SQUAD_DEV, count))

    paths = {"train_data_path": str(train)}
    ours = {**harness.paths(train, None), "epochs": 1}
    default = {**ours, **harness.vector_knobs(args.vectors), "batch_size": 40}
    runs = [
        Run(out / "stock", STOCK, paths),
        Run(out / "same_network", SAME, ours),
        Run(out / "same_network_fp32", SAME, {**ours, "precision": "fp32"}),
        Run(out / "default_network", CONFIGS / "bidaf.jsonnet", default),
        Run(
            out / "default_network_fp32",
            CONFIGS / "bidaf.jsonnet",
            {**default, "precision": "fp32"},
        ),
    ]
    rows, stock = [], None
    for run in runs:
        if args.only and run.folder.name not in ("stock", *args.only):
            continue
        result = run.train(reuse=False)
        start_up, seconds, _ = harness.time_prediction(run.archive, questions, "--batch-size", 64)
        rates = count / result["training_seconds"], count / seconds
        stock = stock or rates
        cells = [
            f"{rate:.0f} ({rate / base:.1f}x)" for rate, base in zip(rates, stock, strict=True)
        ]
        outside = result["seconds"] - result["training_seconds"]
        rows.append([run.folder.name, *cells, f"{outside:.0f} s", f"{start_up:.0f} s"])
    header = "", "train, questions/s", "predict, questions/s", "train start-up", "predict start-up"
    print(harness.table(header, rows))


if __name__ == "__main__":
    main()
