"""The layers that models are assembled from."""

import allennlp  # noqa: F401  # first, since it brings in `qa_plugin.plugin`, which needs us whole
