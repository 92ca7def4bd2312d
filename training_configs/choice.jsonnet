// Yes/no and multiple choice: fine-tunes a Hugging Face encoder on the bundled sample.
(import 'lib/base.libsonnet') + {
  encoder:: 'cross-encoder/nli-deberta-v3-xsmall',  // a name or a folder; best if trained for inference
  passage_tokens:: 80,  // of a longer passage, each choice reads its best sentences up to this many
  frozen_share:: 0.6,  // of the layers, from the bottom
  dropout:: 0.0,
  batch_size:: 16,
  epochs:: 1,
  learning_rate:: 1e-4,  // for this small encoder; 3e-5 suits BERT-base and its like
  warmup_steps:: 10,
  validation_metric:: '+accuracy',

  train_data_path: 'fixtures/choices/train.jsonl',
  validation_data_path: 'fixtures/choices/dev.jsonl',
  dataset_reader: {
    type: 'qa_choices',
    passage_tokens: $.passage_tokens,
    tokenizer: { type: 'qa_pretrained', model_name: $.encoder },
    token_indexers: { subwords: { type: 'qa_subword' } },
  },
  include_in_archive: ['tokenizer.json', 'encoder.json'],
  model+: {
    type: 'qa_entailment',
    pretrained_file: $.encoder,
    frozen_share: $.frozen_share,
    dropout: $.dropout,
  },
  trainer+: { optimizer: { type: 'adamw', lr: $.learning_rate }, grad_norm: 1 },
}
