"""Registered readers, tokenizers, indexers and the loader: thin adapters for AllenNLP."""

import allennlp  # noqa: F401  # first, since it brings in `qa_plugin.plugin`, which needs us whole
