// Part 1: question answering as translation, trained and validated on minitrain.txt.
(import '../seq2seq_transformer.jsonnet') + (import '../lib/homework.libsonnet').minitrain + {
  epochs:: 20,
  validation_metric:: '-perplexity',
}
