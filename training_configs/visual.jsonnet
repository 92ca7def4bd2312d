// Stacked attention over the regions of an image, on the bundled sample.
(import 'lib/base.libsonnet') + {
  image_encoder:: 'facebook/dinov2-small',  // a name or a folder, such as 'microsoft/resnet-50'
  words:: 'sentence-transformers/all-MiniLM-L6-v2',  // whose word vectors to take; null learns them
  hops:: 2,
  attention:: (import 'lib/attention.libsonnet').scaled_dot,
  grid:: 8,  // regions a side, at most
  hidden_dim:: 128,
  dropout:: 0.25,
  batch_size:: 64,
  epochs:: 10,
  learning_rate:: 3e-3,
  validation_metric:: '+accuracy',

  local pretrained = $.words != null,
  train_data_path: 'fixtures/images/train.jsonl',
  validation_data_path: 'fixtures/images/dev.jsonl',
  dataset_reader: {
    type: 'qa_visual',
    tokenizer: if pretrained then { type: 'qa_pretrained', model_name: $.words } else { type: 'qa_spacy' },
    token_indexers: { words: if pretrained then { type: 'qa_subword' } else { type: 'qa_word', lowercase_tokens: true } },
  },
  // Words seen once stay unknown, so that the unknown word's vector is learned too.
  vocabulary: if pretrained then {} else { min_count: { tokens: 2 } },
  include_in_archive: ['image_encoder.json'] + if pretrained then ['tokenizer.json', 'word_pieces.json'] else [],
  model+: {
    type: 'qa_stacked_attention',
    embedder: {
      token_embedders: {
        words:
          if pretrained then { type: 'qa_word_pieces', pretrained_file: $.words }
          else { type: 'embedding', embedding_dim: $.hidden_dim },
      },
    },
    question_encoder: { type: 'qa_bilstm', hidden_dim: std.ceil($.hidden_dim / 4) },
    image_encoder: { pretrained_file: $.image_encoder, image_size: 224, grid: $.grid },
    attention: $.attention,
    hops: $.hops,
    hidden_dim: $.hidden_dim,
    dropout: $.dropout,
    region_dropout: 0.2,
    smoothing: 0.1,
    naming_weight: 0.5,
  },
  trainer+: { optimizer+: { weight_decay: 0.05 } },
}
