// Attention is computed inside the first modelling layer, step by step.
(import '../lib/ablation.libsonnet') + {
  model+: {
    interaction: { type: 'qa_dynamic_attention', hidden_dim: $.hidden_dim },
    modelling: [$.bilstm(1)],
  },
}
