// One epoch of SQuAD 1.1 for a pretrained encoder.
(import '../pretrained_transformer.jsonnet') + (import '../lib/data.libsonnet').squad + {
  batch_size:: 32,
  epochs:: 1,
  warmup_steps:: 120,
  dropout:: 0.0,
  excerpt:: 80,
  trainer+: { no_grad: ['word_embeddings'] },  // half of a small encoder's weights, and slow to step
}
