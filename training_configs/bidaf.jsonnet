// BiDAF on the bundled sample.
(import 'lib/base.libsonnet') + (import 'lib/data.libsonnet').sample + (import 'lib/bidaf.libsonnet') + {
  batch_size:: 16,
  epochs:: 20,
  learning_rate:: 8e-3,
  average_decay:: 0.999,
}
