// Part 3: the model of part 2 on train.txt and dev.txt.
(import '../span_transformer.jsonnet') + (import '../lib/homework.libsonnet').full + { epochs:: 1 }
