// Fine-tunes a Hugging Face encoder on the bundled sample.
(import 'lib/base.libsonnet') + (import 'lib/data.libsonnet').sample + {
  encoder:: 'sentence-transformers/all-MiniLM-L6-v2',  // a name or a folder
  dropout:: 0.1,
  batch_size:: 16,
  epochs:: 4,
  learning_rate:: 2e-4,  // for this small encoder; 3e-5 suits BERT-base and its like

  dataset_reader+: {
    tokenizer: { type: 'qa_pretrained', model_name: $.encoder },
    token_indexers: { subwords: { type: 'qa_subword' } },
  },
  include_in_archive: ['tokenizer.json', 'encoder.json'],
  model+: {
    type: 'qa_pretrained_transformer',
    pretrained_file: $.encoder,
    dropout: $.dropout,
    windows: { type: 'qa_sliding', size: 384, overlap: 128, excerpt: $.excerpt },
  },
  trainer+: { optimizer: { type: 'adamw', lr: $.learning_rate }, grad_norm: 1 },
}
