// Fusion through a ReLU layer.
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { fusion: { type: 'qa_mlp', output_dim: 2 * $.hidden_dim } } },
}
