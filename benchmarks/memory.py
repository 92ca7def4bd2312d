"""The peak memory of `allennlp train` with all of SQuAD loaded, for BiDAF and for a MiniLM."""

from benchmarks import harness
from benchmarks.harness import CONFIGS, Run

# Unshuffled batches come longest first, so a few steps meet the worst of a whole epoch.
LONGEST = "{ excerpt:: null, data_loader+: { shuffle: false, batches_per_epoch: %d } }"
RANDOM = "{ data_loader+: { batches_per_epoch: %d } }"


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--steps", type=int, default=2738, help="of 32 questions; an epoch")
    parser.add_argument("--longest", type=int, default=4, help="steps on the longest passages")
    args = parser.parse_args()
    out = args.out / "memory"
    dev = harness.write_questions(out / "dev.jsonl", harness.random_questions(500))
    settings = {**harness.squad_settings(args.vectors), "validation_data_path": str(dev)}
    runs = [
        Run(
            out / f"{name}_{kind}",
            CONFIGS / "squad" / f"{name}.jsonnet",
            settings if name == "quick" else harness.paths(settings["train_data_path"], dev),
            mixin,
        )
        for name in ("quick", "pretrained")
        for kind, mixin in (("longest", LONGEST % args.longest), ("random", RANDOM % args.steps))
    ]
    results = harness.train_all(runs, args)
    rows = [[name, f"{result['peak_mb'] / 1024:.2f}"] for name, result in results.items()]
    print(harness.table(["Run", "Peak GB"], rows))


if __name__ == "__main__":
    main()
