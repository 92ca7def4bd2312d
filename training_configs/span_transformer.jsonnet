// The span transformer on the bundled sample.
(import 'lib/base.libsonnet') + (import 'lib/data.libsonnet').tab_sample + (import 'lib/source.libsonnet') + {
  batch_size:: 16,
  epochs:: 20,
  model+: {
    type: 'qa_span_transformer',
    loss_per_answer: true,
    max_answer_tokens: 50,
    windows: { type: 'qa_sliding', size: 512, overlap: 128, excerpt: $.excerpt },
  },
}
