"""The paper's ablations and the lecture's readers on SQuAD, all under one small budget."""

import json
import statistics
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import harness
from benchmarks.harness import CONFIGS, Json, Run

# Dev F1 from the paper's ablation tables; for coattention, the test F1 that it quotes.
PAPER_F1 = {
    "bidaf": 77.3,
    "mlp_fusion": 77.0,
    "mlp_similarity": 76.4,
    "coattention": 75.9,
    "dot_similarity": 75.5,
    "no_characters": 75.4,
    "no_q2c": 73.7,
    "dynamic_attention": 73.6,
    "bilinear_similarity": 71.8,
    "linear_similarity": 69.7,
    "no_c2q": 67.7,
    "no_words": 66.8,
}
SEEDED = "bidaf", "bidaf_seed2", "bidaf_seed3"
BUDGET = CONFIGS / "lib" / "ablation.libsonnet"


def runs(out: Path, settings: Json) -> list[Run]:
    seeded = [Run(out / name, BUDGET, {**settings, "seed": n}) for n, name in enumerate(SEEDED, 1)]
    settings = {**settings, "seed": 1}
    ablations = sorted((CONFIGS / "ablations").glob("*.jsonnet"))
    readers = [
        CONFIGS / "variants" / f"{name}.jsonnet" for name in ("attentive_reader", "coattention")
    ]
    budget = f"(import {json.dumps(str(CONFIGS / 'lib' / 'budget.libsonnet'))})"
    return [
        *seeded,
        *(Run(out / config.stem, config, settings) for config in ablations),
        *(
            Run(out / config.stem, config, {}, f"{budget} + {json.dumps(settings)}")
            for config in readers
        ),
    ]


def plot(f1: dict[str, float], noise: list[float], path: Path) -> None:
    names = sorted(f1, key=f1.__getitem__)
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([f1[name] for name in names], names, "o", label="here, small budget")
    known = [name for name in names if name in PAPER_F1]
    axes.plot([PAPER_F1[name] for name in known], known, "D", label="paper, fully trained")
    if noise:
        axes.axvspan(min(noise), max(noise), alpha=0.2, label="BiDAF here, range of seeds")
    axes.set_xlabel("SQuAD 1.1 F1")
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


def ensemble_score(out: Path) -> Json:
    archive = out / "ensemble.tar.gz"
    if not archive.exists():
        members = [out / name / "model.tar.gz" for name in SEEDED]
        harness.allennlp("ensemble", *members, "--output", archive, log=out / "ensemble.log")
    return harness.evaluate(archive, harness.data(harness.SQUAD_DEV))


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--hidden-dim", type=int, default=48, help="the paper has 100")
    args = parser.parse_args()
    out = args.out / "ablations"
    size = {"steps": args.steps, "hidden_dim": args.hidden_dim}
    results = harness.train_all(runs(out, {**harness.squad_settings(args.vectors), **size}), args)
    scores = {
        name: (100 * r["validation_em"], 100 * r["validation_f1"]) for name, r in results.items()
    }

    rows = [
        [
            name,
            f"{em:.1f}",
            f"{f1:.1f}",
            PAPER_F1.get(name, ""),
            f"{results[name]['seconds'] / 60:.1f}",
        ]
        for name, (em, f1) in sorted(scores.items(), key=lambda item: -item[1][1])
    ]
    text = harness.table(["model", "EM", "F1", "paper's F1", "minutes"], rows)
    noise = [scores[name][1] for name in SEEDED if name in scores]
    if len(noise) == len(SEEDED):
        ensemble = ensemble_score(out)
        text += f"\n\nStandard deviation of BiDAF's F1 over seeds: {statistics.stdev(noise):.1f}"
        text += f"\nTheir ensemble: {100 * ensemble['em']:.1f} EM, {100 * ensemble['f1']:.1f} F1"
    (out / "table.md").write_text(text + "\n")
    plot(
        {name: f1 for name, (_, f1) in scores.items() if name not in SEEDED[1:]},
        noise,
        out / "plot.png",
    )
    print(text)


if __name__ == "__main__":
    main()
