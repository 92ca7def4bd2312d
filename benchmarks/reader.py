"""The default reader's accuracy and speed beside its peers, and what `finetune` gains."""

import argparse
import csv
import json
import random
import time
from pathlib import Path
from statistics import fmean, median

import numpy

import qa_plugin
from benchmarks import harness
from benchmarks.harness import DISTILBERT, QA, TINYROBERTA, Json
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.reading.calibration import calibration_error

SHIFTS = "other_domains/amazon_reviews_v1.0.json.xz", "other_domains/new_wiki_v1.0.json.xz"
COVID = "other_domains/covid_qa.json.xz"


def evaluate(archive: Path, path: str | Path, threshold: float | None = 0) -> list[Json]:
    """Each question's result, by `evaluate`. A threshold of None is the archive's own."""
    output = archive.with_name("predictions.jsonl")
    changes = {} if threshold is None else {"model.abstain_below": threshold}
    harness.evaluate(archive, path, "--predictions-output-file", output, "-o", json.dumps(changes))
    return list(map(json.loads, output.read_text().splitlines()))


def scores(results: list[Json], asked: list[Json]) -> numpy.ndarray:
    """(questions, 2): exact match and F1, in percent."""
    golds = ([answer["text"] for answer in question["answers"]] for question in asked)
    pairs = zip(results, golds, strict=True)
    return 100 * numpy.array([exact_match_and_f1(result["answer"], gold) for result, gold in pairs])


def show(name: str, results: list[Json], asked: list[Json]) -> None:
    em, f1 = scores(results, asked).mean(0)
    abstains = 100 * fmean(not result["answer"] for result in results)
    print(f"{name}, {len(asked):,} questions: {em:.1f} EM, {f1:.1f} F1, {abstains:.1f}% abstained")


def best_spans(results: list[Json]) -> list[Json]:
    """What always answering would give, since an abstention still lists them."""
    return [next(each for each in result["answers"] if each["answer"]) for result in results]


def questions_of(name: str) -> list[Json]:
    return harness.records(harness.paragraphs(name))


def on_file(archive: Path, asked: list[Json], threshold: float | None = 0) -> list[Json]:
    return evaluate(
        archive, harness.write_questions(archive.with_name("asked.jsonl"), asked), threshold
    )


def squad(archive: Path, args: argparse.Namespace) -> None:
    asked = questions_of(harness.SQUAD_DEV)
    results = evaluate(archive, harness.data(harness.SQUAD_DEV))
    show("SQuAD 1.1", results, asked)
    asked, results = asked[:: args.every], results[:: args.every]
    typed = [{**q, "question": q["question"].lower().rstrip("? ")} for q in asked]
    show("  as written", results, asked)
    show("  in lower case, with no question mark", on_file(archive, typed), asked)


def squad2(archive: Path, args: argparse.Namespace) -> None:
    asked = questions_of(harness.SQUAD2_DEV)
    results = evaluate(archive, harness.data(harness.SQUAD2_DEV), args.threshold)
    show(f"SQuAD 2.0, abstaining below {args.threshold}", results, asked)
    score, right = (
        numpy.array([result["score"] for result in results]),
        scores(results, asked)[:, 0],
    )
    print(f"  calibration error {calibration_error(score, right / 100):.3f}")


def unrelated(archive: Path, args: argparse.Namespace) -> None:
    asked = harness.misplaced(harness.articles(harness.SQUAD_DEV))[:: args.every]
    show("Asked of another article's paragraph", on_file(archive, asked, None), asked)


def amazon(archive: Path, args: argparse.Namespace) -> None:
    _shifted(archive, args, SHIFTS[0])


def _shifted(archive: Path, args: argparse.Namespace, name: str) -> None:
    asked = questions_of(name)
    results = qa_plugin.load(archive)(asked, top_k=2)
    spans = best_spans(results)
    show(f"{Path(name).name}, always answering", spans, asked)
    show("  with the default threshold", results, asked)
    show("  those that DistilBERT is asked", spans[:: args.every], asked[:: args.every])


def new_wiki(archive: Path, args: argparse.Namespace) -> None:
    _shifted(archive, args, SHIFTS[1])


def distilbert_on_shifts(_: Path, args: argparse.Namespace) -> None:
    ask = qa_plugin.load(DISTILBERT)
    for name in SHIFTS:
        asked = questions_of(name)[:: args.every]
        show(f"DistilBERT, {Path(name).name}", ask(asked, top_k=1), asked)


def long_texts(archive: Path, args: argparse.Namespace) -> None:
    whole = [
        {**question, "passage": "\n\n".join(paragraph["context"] for paragraph in article)}
        for article in harness.articles(harness.SQUAD_DEV)
        for question in harness.records(article)
    ]
    ask = qa_plugin.load(archive, no_answer=False)
    sets = {"Whole articles": random.Random(0).sample(whole, 1000), "COVID-QA": questions_of(COVID)}
    for name, asked in sets.items():
        started = time.perf_counter()
        show(name, ask(asked, top_k=1), asked)
        print(f"  {(time.perf_counter() - started) / len(asked):.3f} s each in a list;", end=" ")
        print(f"{median(_seconds(ask, question) for question in asked[::20]):.3f} s alone")


def _seconds(function, *arguments) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def finetuning(archive: Path, args: argparse.Namespace) -> None:
    """On 300 rows of two papers in three, tested on the others."""
    papers = list(harness.paragraphs(COVID))
    others = harness.records(papers[::3])
    rows = random.Random(0).sample(harness.records(p for i, p in enumerate(papers) if i % 3), 300)
    sheet, tuned = archive.with_name("covid.csv"), archive.with_name("covid.tar.gz")
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        cells = ([row["question"], row["passage"], row["answers"][0]["text"]] for row in rows)
        csv.writer(file).writerows([["question", "context", "answer"], *cells])
    command = QA, "finetune", archive, sheet, "--output", tuned, "--force"
    usage = harness.usage_of(*command, log=archive.with_name("finetune.log"))
    print(f"finetune took {usage.seconds:.0f} s and {usage.peak_mb:.0f} MB")
    for name, model in (("Before", archive), ("After", tuned)):
        results = qa_plugin.load(model)(others, top_k=2)
        show(f"{name}, on other papers", results, others)
        show("  always answering", best_spans(results), others)


def speed(archive: Path, args: argparse.Namespace) -> None:
    """No two questions share a passage. The pipeline runs first and last."""
    from transformers import pipeline

    generator = random.Random(0)
    paragraphs = generator.sample(list(harness.paragraphs(harness.SQUAD_DEV)), 600)
    asked = [generator.choice(harness.records([paragraph])) for paragraph in paragraphs]
    pairs = [{"question": each["question"], "context": each["passage"]} for each in asked]
    half, rates = len(pairs) // 2, {}

    def measure(name: str, ask, part: slice = slice(None)) -> list[Json]:
        ask(pairs[:2])
        started = time.perf_counter()
        results = ask(pairs[part])
        rates[name] = len(results) / (time.perf_counter() - started)
        return results

    stock = pipeline("question-answering", TINYROBERTA, max_answer_len=30)
    first = measure("pipeline, first half", stock, slice(half))
    ours = {
        "Default reader": qa_plugin.load(archive, no_answer=False),
        "Default reader, not skimming": qa_plugin.load(archive, no_answer=False, skim=False),
        "tinyroberta in int8": qa_plugin.load(TINYROBERTA, no_answer=False),
        "DistilBERT in int8": qa_plugin.load(DISTILBERT),
        "BiDAF": qa_plugin.load(harness.SHIPPED),
    }
    results = {name: measure(name, ask) for name, ask in ours.items()}
    measure("Default reader, one at a time", lambda some: list(map(ours["Default reader"], some)))
    path, log = (
        harness.write_questions(archive.with_name("speed.jsonl"), pairs),
        args.out / "speed.log",
    )
    rates["Default reader, `qa predict` with start-up"] = (
        len(pairs) / harness.usage_of(QA, "predict", archive, path, log=log).seconds
    )
    results["The pipeline, tinyroberta"] = first + measure(
        "pipeline, second half", stock, slice(half, None)
    )
    base = 2 / (1 / rates["pipeline, first half"] + 1 / rates["pipeline, second half"])
    rates["The pipeline, tinyroberta"] = base

    f1 = {name: scores(own, asked)[:, 1].mean() for name, own in results.items()}
    rows = [
        [name, f"{rate:.1f} ({rate / base:.1f}×)", f"{f1[name]:.1f}" if name in f1 else ""]
        for name, rate in rates.items()
    ]
    print(harness.table(["", "Questions a second", "F1"], rows))
    _plot({name: (rates[name], f1[name]) for name in f1}, args.out / "speed.png")


def _plot(points: dict[str, tuple[float, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, point), marker in zip(points.items(), "*osD^v", strict=False):
        axes.plot(*point, marker, markersize=9, label=name)
    axes.set(xscale="log", xlabel="Questions a second, on two cores", ylabel="F1 on SQuAD 1.1 dev")
    axes.legend(fontsize=8, loc="lower left")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument(
        "archive", type=lambda p: Path(p).resolve(), nargs="?", default=DEFAULT_ARCHIVE
    )
    parser.add_argument("--every", type=int, default=1, help="thins the comparisons: every nth")
    parser.add_argument(
        "--threshold", type=float, default=0.324, help="for SQuAD 2.0, fitted on train"
    )
    args = parser.parse_args()
    parts = [squad, squad2, unrelated, amazon, new_wiki, distilbert_on_shifts]
    parts += [long_texts, finetuning, speed]
    for part in harness.chosen(parts, args):
        part(harness.linked(args.archive, args.out), args)


if __name__ == "__main__":
    main()
