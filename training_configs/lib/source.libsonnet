// The encoder over <BOS> question <SEP> passage <EOS>, for the span and seq2seq models alike.
{
  width:: 128,
  layers:: 4,
  heads:: 4,
  dropout:: 0.0,
  exact_match:: false,
  codes:: null,  // the BPE codes that the data was split with; raw text needs them

  dataset_reader+: {
    tokenizer: { type: 'qa_bpe', codes: $.codes },
    token_indexers: { words: { type: 'qa_word' } },
  },
  include_in_archive: ['bpe.codes'],
  model+: {
    source: {
      embedder: { token_embedders: { words: { type: 'embedding', embedding_dim: $.width } } },
      encoder: {
        type: 'qa_transformer',
        num_layers: $.layers,
        num_heads: $.heads,
        hidden_dim: 2 * $.width,
        dropout: $.dropout,
      },
      exact_match: $.exact_match,
      dropout: $.dropout,
    },
  },
}
