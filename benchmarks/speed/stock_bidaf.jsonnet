// allennlp-models' BiDAF at its published sizes. Its word vectors are frozen but random,
// which costs the same, and its tokenizer is the one that needs no download.
local lstm(input, layers) = {
  type: 'lstm',
  bidirectional: true,
  input_size: input,
  hidden_size: 100,
  num_layers: layers,
  dropout: if layers > 1 then 0.2 else 0,
};

{
  dataset_reader: {
    type: 'squad',
    tokenizer: { type: 'spacy', language: 'blank:en', pos_tags: false },
    token_indexers: {
      tokens: { type: 'single_id', lowercase_tokens: true },
      token_characters: {
        type: 'characters',
        character_tokenizer: { byte_encoding: 'utf-8', start_tokens: [259], end_tokens: [260] },
        min_padding_length: 5,
      },
    },
  },
  model: {
    type: 'bidaf',
    text_field_embedder: {
      token_embedders: {
        tokens: { type: 'embedding', embedding_dim: 100, trainable: false },
        token_characters: {
          type: 'character_encoding',
          embedding: { num_embeddings: 262, embedding_dim: 16 },
          encoder: { type: 'cnn', embedding_dim: 16, num_filters: 100, ngram_filter_sizes: [5] },
          dropout: 0.2,
        },
      },
    },
    num_highway_layers: 2,
    phrase_layer: lstm(200, 1),
    matrix_attention: { type: 'linear', combination: 'x,y,x*y', tensor_1_dim: 200, tensor_2_dim: 200 },
    modeling_layer: lstm(800, 2),
    span_end_encoder: lstm(1400, 1),
    dropout: 0.2,
  },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 40 } },
  trainer: { num_epochs: 1, grad_norm: 5, optimizer: { type: 'adam', betas: [0.9, 0.9] } },
}
