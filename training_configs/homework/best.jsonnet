// The span transformer with a better encoder. Nothing is pretrained.
(import 'part3.jsonnet') + (import '../lib/homework.libsonnet').better_encoder + {
  epochs:: 2,
  dropout:: 0.05,
}
