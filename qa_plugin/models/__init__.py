"""Registered models: assemblies of `nn` parts that score, and give a loss."""

import allennlp  # noqa: F401  # first, since it brings in `qa_plugin.plugin`, which needs us whole
