// The paper's F1 in the least time: a narrow BiDAF with exact-match features and self-attention.
(import '../variants/self_attention.jsonnet') + (import '../lib/budget.libsonnet') + {
  steps:: 2400,  // nearly two passes over the data, validated once
  batch_size:: 64,
  hidden_dim:: 64,
  excerpt:: 64,
  exact_match:: true,
  model+: {
    word_encoder+: { output_dim: 2 * $.hidden_dim },
    interaction+: { fusion: { type: 'qa_mlp', output_dim: 2 * $.hidden_dim } },
    head+: { end_encoder: null },
    max_answer_tokens: 17,
  },
  trainer+: { optimizer+: { weight_decay: 0.04 } },
}
