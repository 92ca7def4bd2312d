"""Time and peak memory from `allennlp train` to the end of the first step on all of SQuAD."""

import resource
import subprocess
import time

from benchmarks import harness


def main() -> None:
    args = harness.options(__doc__).parse_args()
    paths = harness.paths(harness.data(harness.SQUAD_TRAIN), harness.data(harness.SQUAD_DEV))
    run = harness.Run(
        args.out / "first_batch",
        harness.CONFIGS / "squad" / "quick.jsonnet",
        {**paths, **harness.vector_knobs(args.vectors)},
        "{ data_loader+: { batches_per_epoch: 1 } }",
    )
    command = [harness.ALLENNLP, "train", str(run.write_config()), "-s", str(run.folder), "-f"]
    started = time.time()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=harness.ROOT
    ) as process:
        assert process.stdout
        stepped = any(line.endswith("Validating\n") for line in process.stdout)
        seconds = time.time() - started
        process.kill()
    if not stepped:
        raise SystemExit(f"training failed: see {run.folder}/out.log")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"First step done after {seconds:.0f} s, at a peak of {peak:.2f} GB")


if __name__ == "__main__":
    main()
