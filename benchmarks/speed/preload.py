"""What the `allennlp` command imports. Each timed process is forked from one that has it."""

import torch._dynamo  # noqa: F401  # or the first optimiser would import it
from allennlp.common.plugins import import_plugins

import benchmarks.speed.systems  # noqa: F401

import_plugins()
