"""Subcommands of `allennlp` and `python -m qa_plugin`."""
