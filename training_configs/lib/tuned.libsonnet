// Several epochs of SQuAD 1.1, set for the least time to a given F1.
(import 'quick.libsonnet') + {
  dropout:: 0.15,
  batch_size:: 64,
  learning_rate:: 8e-3,
  average_decay:: 0.999,
  excerpt:: 80,
  compact_vectors:: true,
  model+: { max_answer_tokens: 17 },
  trainer+: { optimizer+: { weight_decay: 0.06 } },
}
