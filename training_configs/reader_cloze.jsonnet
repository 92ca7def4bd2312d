// The default reader learns to pick among a cloze question's entities, on the bundled sample.
(import 'lib/base.libsonnet') + (import 'lib/data.libsonnet').cloze_sample + {
  reader:: 'pretrained/reader.tar.gz',  // any archive of a pretrained encoder
  dropout:: 0.0,
  batch_size:: 8,
  epochs:: 1,
  learning_rate:: 2.5e-5,  // twice as much harms this reader
  warmup_steps:: 5,
  validation_metric:: '+accuracy',

  // The full sets do not fit in memory: questions stream through a shuffling buffer.
  data_loader+: { max_instances_in_memory: 2048 },
  dataset_reader+: {
    tokenizer: { type: 'qa_pretrained', model_name: $.reader },
    // With qa_entity, each entity is read as a made-up name of one word piece.
    token_indexers: { subwords: { type: 'qa_subword' }, entities: { type: 'qa_entity' } },
  },
  include_in_archive: ['tokenizer.json'],
  model: {
    type: 'from_archive',
    archive_file: $.reader,
    settings: {
      cloze: true,
      no_answer: false,
      precision: $.precision,
      dropout: $.dropout,
      windows: { type: 'qa_sliding', size: 384, overlap: 48, skim: true },
    },
  },
  trainer+: {
    optimizer: { type: 'adamw', lr: $.learning_rate },
    no_grad: ['word_embeddings'],  // or it would learn the made-up names by heart
    grad_norm: 1,
  },
}
