// BiDAF as the paper's equations give it. Each layer takes its input width from the one below.
{
  hidden_dim:: 100,  // the paper's d
  dropout:: 0.2,
  vectors:: null,  // a GloVe-format file or a spaCy pipeline; null learns them from scratch
  word_dim:: 100,
  compact_vectors:: false,  // lower case only, at four bits a number
  use_words:: true,
  use_characters:: true,
  exact_match:: false,
  condition_on_start:: false,  // true gives the end layer of the authors' code and allennlp-models

  bilstm(layers):: { type: 'qa_bilstm', hidden_dim: $.hidden_dim, num_layers: layers, dropout: $.dropout },

  dataset_reader+: {
    tokenizer: { type: 'qa_spacy' },
    token_indexers: {
      [if $.use_words then 'words']: { type: 'qa_word', lowercase_tokens: $.vectors == null || $.compact_vectors },
      [if $.use_characters then 'characters']: { type: 'qa_bytes' },
    },
  },
  // Words seen once stay unknown, so that the unknown word's vector is learned too.
  vocabulary: if $.use_words && $.vectors == null then { min_count: { tokens: 2 } } else {},
  model+: {
    type: 'qa_bidaf',
    embedder: {
      token_embedders: {
        [if $.use_words then 'words']: { embedding_dim: $.word_dim } + (
          if $.vectors == null then { type: 'embedding' }
          else if $.compact_vectors then { type: 'qa_compact_vectors', pretrained_file: $.vectors }
          else { type: 'qa_vectors', pretrained_file: $.vectors }
        ),
        [if $.use_characters then 'characters']: {
          type: 'qa_char_cnn',
          num_filters: $.hidden_dim,
          width: 5,
          // At full size, what all words share in their filters would drown pretrained vectors.
          initial_scale: if $.use_words && $.vectors != null then 0.1 else 1,
          dropout: $.dropout,
        },
      },
    },
    word_encoder: { type: 'qa_highway', num_layers: 2, output_dim: $.hidden_dim },
    contextual: $.bilstm(1),
    interaction: {
      type: 'qa_attention_flow',
      similarity: { type: 'qa_trilinear' },
      fusion: { type: 'qa_concat' },
    },
    modelling: [$.bilstm(2)],
    head: {
      type: 'qa_span',
      end_encoder: $.bilstm(1),
      condition_on_start: $.condition_on_start,
      dropout: $.dropout,
    },
    windows: { type: 'qa_sliding', size: 400, overlap: 100, excerpt: $.excerpt },
    exact_match: $.exact_match,
    dropout: $.dropout,
  },
}
