// The attentive BiLSTM reader: a summary of the question attends over the passage.
(import '../bidaf.jsonnet') + {
  attention:: (import '../lib/attention.libsonnet').general,
  model+: {
    contextual: $.bilstm(2),
    interaction: { type: 'qa_attentive', attention: $.attention },
    modelling: [],
    head: { type: 'qa_span' },
  },
}
