// BiDAF with exact-match features and self-attention: the recipe of the shipped archive.
(import '../variants/self_attention.jsonnet') + (import '../lib/tuned.libsonnet') + {
  epochs:: 7,
  hidden_dim:: 96,  // fills the processor's vector registers, which 100 does not
  exact_match:: true,
  model+: {
    word_encoder+: { output_dim: 2 * $.hidden_dim },
    interaction+: { fusion: { type: 'qa_mlp', output_dim: 2 * $.hidden_dim } },
  },
}
