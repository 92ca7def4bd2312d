// Similarity h · u.
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { similarity: { type: 'dot_product' } } },
}
