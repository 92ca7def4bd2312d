// One epoch of SQuAD 1.1: the paper's network with exact-match features, little dropout and Muon.
(import '../bidaf.jsonnet') + (import '../lib/data.libsonnet').squad + (import '../lib/glove.libsonnet') + {
  exact_match:: true,
  dropout:: 0.05,
  batch_size:: 32,
  epochs:: 1,
  learning_rate:: 4e-3,
  warmup_steps:: 50,
  average_decay:: null,  // the rate decays to zero, which averages already
}
