// The paper's adaptation to CNN/DailyMail, on the bundled sample.
(import 'bidaf.jsonnet') + (import 'lib/data.libsonnet').cloze_sample + {
  validation_metric:: '+accuracy',

  // The full sets do not fit in memory: questions stream through a shuffling buffer.
  data_loader+: { max_instances_in_memory: 2048 },
  dataset_reader+: {
    tokenizer+: { lowercase: true },
    token_indexers+: { entities: { type: 'qa_entity' } },
  },
  model+: {
    embedder+: { token_embedders+: { entities: { type: 'qa_entity', embedding_dim: 32 } } },
    windows: { type: 'qa_mentions', size: 19 },
    head: { type: 'qa_token' },
  },
}
