"""Time to accuracy: the tuned recipes on all of SQuAD, with a plot of F1 against training time."""

import json
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import CONFIGS, Run

RECIPES = "fast", "paper_network", "best"
PAPER_F1 = 77.3


def curve(folder: Path) -> list[tuple[float, float, float]]:
    """Minutes, EM and F1 after each epoch. The minutes include validation, but not start-up."""
    epochs = (json.loads(path.read_text()) for path in folder.glob("metrics_epoch_*.json"))
    return sorted(
        (harness.training_seconds(m) / 60, 100 * m["validation_em"], 100 * m["validation_f1"])
        for m in epochs
    )


def plot(curves: dict[str, list[tuple[float, float, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        minutes, _, f1 = zip(*points, strict=True)
        axes.plot(minutes, f1, marker="o", label=name)
    axes.axhline(PAPER_F1, color="grey", linestyle="--", label="the paper, after 20 GPU hours")
    axes.set(xlabel="minutes of training", ylabel="F1 on SQuAD 1.1 dev", xlim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    args = harness.options(__doc__).parse_args()
    settings = harness.squad_settings(args.vectors)
    runs = [
        Run(args.out / name, CONFIGS / "squad" / f"{name}.jsonnet", settings) for name in RECIPES
    ]
    results = harness.train_all(runs, args)
    curves = {name: curve(args.out / name) for name in results}
    rows = [
        [name, epoch, *(f"{figure:.1f}" for figure in point)]
        for name, points in curves.items()
        for epoch, point in enumerate(points, 1)
    ]
    print(harness.table(["Recipe", "Epoch", "Minutes", "EM", "F1"], rows))
    for name, result in results.items():
        print(f"{name}: {result['seconds'] / 60:.1f} minutes in all, {result['peak_mb']:.0f} MB")
    plot(curves, args.out / "recipes.png")


if __name__ == "__main__":
    main()
