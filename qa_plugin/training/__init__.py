"""What AllenNLP's trainer and evaluator lack or get wrong, as registered subclasses."""

import allennlp  # noqa: F401  # first, since it brings in `qa_plugin.plugin`, which needs us whole
