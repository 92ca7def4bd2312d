"""
The `qa` command. Each module here that `COMMANDS` names has an `EXAMPLE`, `add_arguments(parser)`
and `run(args)`, and is imported only when its command is run.
"""

from typing import NamedTuple, Optional


class Command(NamedTuple):
    """Without a `module` it is AllenNLP's own. A `light` one starts without torch."""

    summary: str
    module: Optional[str] = None
    light: bool = False


COMMANDS = {
    "ask": Command("Answer a question from a file, a folder or an index", "ask", light=True),
    "predict": Command("Answer a file of questions", "predict", light=True),
    "serve": Command("Answer over HTTP, with a page to try it on", "serve", light=True),
    "index": Command("Store a BM25 index of documents", "index", light=True),
    "report": Command(
        "Write an HTML report on one model's answers, or two's", "report", light=True
    ),
    "calibrate": Command("Fit scores and abstention to labelled data", "calibrate", light=True),
    "convert": Command(
        "Convert SQuAD or JSON Lines to the tab format, or back", "convert", light=True
    ),
    "init": Command("Start a folder with the configs, the sample and a model", "init", light=True),
    "train": Command("Train the model of a config"),
    "finetune": Command("Train a model further on your own labels", "finetune"),
    "evaluate": Command("Score a model on labelled data"),
    "prune": Command("Cut a pretrained encoder down, for distillation to mend", "prune"),
    "import": Command("Make an archive of a Hugging Face model or a stock BiDAF", "importing"),
    "export": Command("Make an archive that runs on ONNX Runtime, without torch", "export"),
    "ensemble": Command("Combine archives into one whose members vote", "ensemble"),
}
