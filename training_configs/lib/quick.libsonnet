// One epoch of SQuAD 1.1 on GloVe. So short a run needs little dropout, and no weight averaging
// beyond the learning rate's decay to zero.
(import 'data.libsonnet').squad + (import 'glove.libsonnet') + {
  dropout:: 0.05,
  batch_size:: 32,
  epochs:: 1,
  learning_rate:: 1e-2,
  warmup_steps:: 50,
  average_decay:: null,
}
