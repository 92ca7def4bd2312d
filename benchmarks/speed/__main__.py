"""Every model through every interface, each beside its peer. Needs an idle machine."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import harness, pretrained
from benchmarks.harness import CONFIGS, Json
from benchmarks.speed.cases import CASES, question_sets, spread
from benchmarks.speed.measuring import Measurement, in_fresh_process, matmul_rate, measure
from benchmarks.speed.systems import Ours, Pipeline, Plain, Stock, System

HERE = Path(__file__).parent
ONE_EPOCH = {"epochs": 1, "validation_data_path": None}
HEADLINES = "train", "predict, dev", "predict, one", "API, one"
ANSWERING = "evaluate", "predict", "API", "ask"


@dataclass
class Family:
    """Sizes are chosen so that a peer and ours take about equally long."""

    peer: System
    ours: list[System]


def bidaf(out: Path, args: argparse.Namespace) -> Family:
    default = CONFIGS / "bidaf.jsonnet"
    knobs = {**ONE_EPOCH, **harness.vector_knobs(args.vectors), "batch_size": 40}
    same, fp32 = HERE / "same_bidaf.jsonnet", {"precision": "fp32"}
    systems = {  # the source, its settings, questions to train on, and the cases
        "default": (default, knobs, 12_000, ()),
        "default_fp32": (default, {**knobs, **fp32}, 7_200, HEADLINES),
        "default_excerpts": (default, {**knobs, "excerpt": 64}, 12_000, HEADLINES[:1]),
        "same": (same, ONE_EPOCH, 7_200, HEADLINES[:2]),
        "same_fp32": (same, {**ONE_EPOCH, **fp32}, 4_800, HEADLINES[:2]),
        "shipped": (harness.SHIPPED, {}, 0, ("evaluate", *HEADLINES[1:])),
    }
    if "exported" in (args.systems or ["exported"]):
        systems["exported"] = _exported(out / "exported.tar.gz"), {}, 0, HEADLINES[1:]
    return Family(
        Stock(out / "stock_bidaf", 1280, HERE / "stock_bidaf.jsonnet", trains_on=1200),
        [
            Ours(out / name, 10_570, source, settings, trains_on=count, cases=cases)
            for name, (source, settings, count, cases) in systems.items()
        ],
    )


def _exported(archive: Path) -> Path:
    archive.unlink(missing_ok=True)
    harness.allennlp(
        "export", harness.SHIPPED, "--output", archive, log=archive.with_suffix(".log")
    )
    return archive


def minilm(out: Path, args: argparse.Namespace) -> Family:
    config = CONFIGS / "pretrained_transformer.jsonnet"
    return Family(
        Stock(out / "transformer_qa", 128, HERE / "stock_transformer_qa.jsonnet", trains_on=64),
        [Ours(out / "minilm", 400, config, ONE_EPOCH, trains_on=256)],
    )


def distilbert(out: Path, args: argparse.Namespace) -> Family:
    imported, exported = pretrained.archives(args.out).values()
    return Family(
        Pipeline(out / "pipeline", 128, pretrained.NAME, cases=ANSWERING),
        [
            Ours(out / "distilbert", 400, imported, cases=ANSWERING),
            Ours(out / "distilbert_int8", 800, exported, cases=ANSWERING),
        ],
    )


def span(out: Path, args: argparse.Namespace) -> Family:
    return _beside_plain(out, CONFIGS / "span_transformer.jsonnet")


def seq2seq(out: Path, args: argparse.Namespace) -> Family:
    return _beside_plain(out, HERE / "seq2seq_transformer.jsonnet")


def _beside_plain(out: Path, config: Path) -> Family:
    return Family(
        Plain(out / f"plain_{config.stem}", 512, config, trains_on=3840),
        [Ours(out / config.stem, 1500, config, ONE_EPOCH, trains_on=3840)],
    )


def compare(
    family: Family, name: str, sets: dict[str, list[Json]], best: float, args: argparse.Namespace
) -> list[list[str]]:
    case = CASES[name]

    def run(system: System) -> Measurement:
        if case.interface == "train":
            questions = harness.sample(harness.SQUAD_TRAIN, round(args.scale * system.trains_on))
        else:
            count = max(case.least, round(args.scale * case.share * system.size))
            questions = spread(sets[case.questions], count)
        return in_fresh_process(measure, system, case, questions)

    systems = [system for system in family.ours if name.startswith(system.cases or "")]
    if not systems:
        return []
    # A shared machine's speed drifts, so the peer and ours take turns.
    of_turns = [[run(system) for system in (family.peer, *systems)] for _ in range(args.turns)]
    peer, *measured = zip(*of_turns, strict=True)
    return [
        [
            *(system.folder.name, name, _rates(ours), _rates(peer)),
            f"{_middle(ours).rate / _middle(peer).rate:.1f}x",
            f"{_middle(ours).peak_mb / 1024:.1f} / {_middle(peer).peak_mb / 1024:.1f}",
            f"{_middle(ours).flops / best:.0%}" if ours[0].flops else "",
        ]
        for system, ours in zip(systems, measured, strict=True)
    ]


def _middle(measured: Sequence[Measurement]) -> Measurement:
    return sorted(measured, key=lambda each: each.rate)[len(measured) // 2]


def _rates(measured: Sequence[Measurement]) -> str:
    return ", ".join(f"{each.rate:.1f}" for each in measured)


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--cases", nargs="+", default=[""], help="how their names begin")
    parser.add_argument("--systems", nargs="+", help="of ours, by name")
    parser.add_argument("--turns", type=int, default=3, help="a ratio is of their medians")
    parser.add_argument("--scale", type=float, default=1, help="times the number of questions")
    args = parser.parse_args()
    (out := args.out / "speed").mkdir(parents=True, exist_ok=True)
    sets, best = question_sets(), in_fresh_process(matmul_rate)
    print(f"Matrix products run at {best / 1e9:.0f} GFLOP/s")
    header = "Model", "Case", "Questions/s", "Peer", "Ratio", "GB, ours / peer", "Of matmul rate"
    wanted = [case for case in CASES if case.startswith(tuple(args.cases))]
    for make in harness.chosen([bidaf, span, seq2seq, minilm, distilbert], args):
        family = make(out, args)
        if args.systems:
            family.ours = [system for system in family.ours if system.folder.name in args.systems]
        rows = [row for case in wanted for row in compare(family, case, sets, best, args)]
        print(harness.table(header, rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
