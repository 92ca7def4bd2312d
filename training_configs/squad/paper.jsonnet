// The paper's own recipe on SQuAD 1.1, with the optimiser's constants from its authors' code.
(import '../bidaf.jsonnet') + (import '../lib/data.libsonnet').squad + (import '../lib/glove.libsonnet') + {
  word_dim:: 100,
  batch_size:: 60,
  epochs:: 12,
  average_decay:: 0.999,
  data_loader+: { max_question_tokens: 30, max_answer_end: 400 },
  trainer+: {
    optimizer: { type: 'adadelta', lr: 0.5, rho: 0.95, eps: 1e-8 },
    learning_rate_scheduler: null,
    grad_norm: false,
  },
}
