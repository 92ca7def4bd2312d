// A semantic parser for a database, on the bundled sample. See docs/databases.md.
(import 'lib/base.libsonnet') + {
  database:: 'fixtures/knowledge_base/trails.sqlite',  // a SQLite file, or a TSV file of triples
  width:: 128,
  parsers:: 3,
  dropout:: 0.3,
  epochs:: 4,
  steps:: 250,  // batches in an epoch, so that one schedule suits 500 questions and 50,000
  learning_rate:: 4e-3,
  average_decay:: 0.98,
  validation_metric:: 'last',  // a few dozen questions would pick an epoch by luck

  dataset_reader+: { type: 'qa_queries' },
  train_data_path: 'fixtures/knowledge_base/train.jsonl',
  validation_data_path: 'fixtures/knowledge_base/dev.jsonl',
  data_loader+: { batches_per_epoch: $.steps },
  model+: {
    type: 'qa_knowledge_base',
    database: $.database,
    width: $.width,
    parsers: $.parsers,
    dropout: $.dropout,
    encoder: { type: 'qa_bilstm', hidden_dim: $.width },
    decoder: { type: 'qa_lstm', attention: { type: 'dot_product' }, dropout: $.dropout },
    beam_search: { beam_size: 10, max_steps: 200 },
    abstain_below: 0.05,
  },
}
