"""Text that is less clean than SQuAD's: a footnote mark after each sentence."""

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


def main() -> None:
    args = harness.archive_options(__doc__).parse_args()
    footnotes(args.archive)


if __name__ == "__main__":
    main()
