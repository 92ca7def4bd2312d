// Similarity h W u.
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { similarity: { type: 'qa_bilinear' } } },
}
