// Similarity w · [h; u].
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { similarity: { type: 'linear', combination: 'x,y' } } },
}
