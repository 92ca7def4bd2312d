"""Text and labels that are less clean than SQuAD's: footnote marks, and COVID-QA's offsets."""

import re
from itertools import count
from pathlib import Path

import qa_plugin
from benchmarks import harness

_SENTENCE_END = re.compile(r"(?<=[\w)\"][.!?])(?= [A-Z]|$)")


def footnotes(archive: Path) -> None:
    ask, numbers = qa_plugin.load(archive), count()
    clean = list(harness.paragraphs(harness.SQUAD_DEV))
    marked = [
        {
            **each,
            "context": _SENTENCE_END.sub(lambda _: f"[{next(numbers) % 40 + 1}]", each["context"]),
        }
        for each in clean
    ]
    for name, paragraphs in {"Dev": clean, "With a mark after each sentence": marked}.items():
        asked = harness.records(paragraphs)
        print(f"{name}: {harness.f1(ask(asked), asked):.2f} F1", flush=True)


def covid(archive: Path) -> None:
    predictions = archive.with_name("covid.jsonl")
    data = harness.data("other_domains/covid_qa.json.xz")
    metrics = harness.evaluate(archive, data, "--predictions-output-file", predictions)
    scored = len(predictions.read_text().splitlines())
    print(f"COVID-QA's whole papers: {scored:,} questions, {100 * metrics['f1']:.1f} F1")


def main() -> None:
    args = harness.archive_options(__doc__).parse_args()
    for part in harness.chosen([footnotes, covid], args):
        part(harness.linked(args.archive, args.out))


if __name__ == "__main__":
    main()
