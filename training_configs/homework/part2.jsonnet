// Part 2: the same encoder with w_start and w_end, trained and validated on minitrain.txt.
(import '../span_transformer.jsonnet') + (import '../lib/homework.libsonnet').minitrain + {
  epochs:: 20,
  validation_metric:: '-loss_sum',
}
