// Seq2seq with a BiLSTM encoder, and an LSTM decoder that attends over it.
(import '../seq2seq_transformer.jsonnet') + {
  attention:: (import '../lib/attention.libsonnet').general,
  model+: {
    source+: { encoder: { type: 'qa_bilstm', hidden_dim: $.width / 2, num_layers: 2, dropout: $.dropout } },
    decoder: { type: 'qa_lstm', attention: $.attention, dropout: $.dropout },
  },
}
