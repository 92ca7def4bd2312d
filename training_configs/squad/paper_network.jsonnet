// The paper's network, unchanged, under a faster recipe.
(import '../bidaf.jsonnet') + (import '../lib/tuned.libsonnet') + {
  epochs:: 5,
  dropout:: 0.1,
  // Without exact-match features, a rare word needs its vector to be matched.
  model+: { embedder+: { token_embedders+: { words+: if $.vectors == null then {} else { common_words: 1000000 } } } },
}
