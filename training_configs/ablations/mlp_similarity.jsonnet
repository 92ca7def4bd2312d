// Similarity w · tanh(W [h; u] + b).
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { similarity: { type: 'qa_mlp', hidden_dim: $.hidden_dim } } },
}
