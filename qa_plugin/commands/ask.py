import argparse

from qa_plugin.commands.options import MODEL_HELP, add_model_options, add_retrieve, load_answerer

EXAMPLE = 'qa ask deepset/tinyroberta-squad2 notes/ "When did the bridge open?"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("source", help="a file, a folder or an index")
    parser.add_argument("question")
    add_retrieve(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    result = load_answerer(args.model, args, args.source)(args.question)
    shown = {
        "Answer": result["answer"] or "(none)",
        "Score": f"{result['score']:.2f}",
        "Source": result.get("source"),
        "Sentence": result.get("sentence"),
    }
    for label, text in shown.items():
        if text:  # A document's control characters must not reach the terminal.
            plain = "".join(letter if letter.isprintable() else " " for letter in text)
            print(f"{label + ':':10}{plain}")
