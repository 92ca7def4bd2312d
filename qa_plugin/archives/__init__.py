"""Archives that need torch: checking, loading, importing, exporting and quantising."""

import allennlp  # noqa: F401  # first, since it brings in `qa_plugin.plugin`, which needs us whole
