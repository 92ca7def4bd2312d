// The Dynamic Coattention Network, on BiDAF's embeddings.
(import '../bidaf.jsonnet') + {
  model+: {
    interaction: { type: 'qa_coattention' },
    modelling: [$.bilstm(1)],
    head: { type: 'qa_dynamic_pointer', hidden_dim: $.hidden_dim, pool_size: 4, iterations: 4 },
  },
}
