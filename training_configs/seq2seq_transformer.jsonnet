// The seq2seq transformer on the bundled sample.
(import 'lib/base.libsonnet') + (import 'lib/data.libsonnet').tab_sample + (import 'lib/source.libsonnet') + {
  batch_size:: 16,
  epochs:: 20,
  copy:: false,  // true lets it answer about passages that it has not seen
  beam_size:: 1,
  model+: {
    type: 'qa_seq2seq_transformer',
    decoder: {
      type: 'qa_transformer',
      num_layers: 2,
      num_heads: $.heads,
      hidden_dim: 2 * $.width,
      dropout: $.dropout,
    },
    copy: $.copy,
    beam_search: { beam_size: $.beam_size, max_steps: 50 },
  },
}
