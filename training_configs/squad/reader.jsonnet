// The default reader: a pruned tinyroberta is mended by its whole self. See pretrained/README.md.
(import '../pretrained_transformer.jsonnet') + (import '../lib/data.libsonnet').squad2
+ (import '../lib/distil.libsonnet') + {
  encoder:: 'deepset/tinyroberta-squad2',
  teacher:: $.encoder,
  student:: 'runs/pruned.tar.gz',  // from `qa prune`
  batch_size:: 24,
  epochs:: 1,
  learning_rate:: 2.5e-5,
  warmup_steps:: 40,

  validation_data_path: null,
  data_loader+: { teacher+: { skim: true }, distractors: 0.2, retyped: 0.4, unrelated: 0.03 },
  model: {
    type: 'from_archive',
    archive_file: $.student,
    settings: {
      precision: $.precision,
      dropout: 0.0,
      windows: { type: 'qa_sliding', size: 384, overlap: 48, skim: true },
    },
  },
  trainer+: {
    no_grad: ['word_embeddings'],  // pruning rounded them, so that they compress
    checkpointer+: { save_every_num_batches: 100 },
  },
}
