// BiDAF with self-attention between its two modelling layers.
(import '../bidaf.jsonnet') + {
  model+: {
    modelling: [
      $.bilstm(1),
      { type: 'qa_self_attention', similarity: { type: 'qa_trilinear' } },
      $.bilstm(1),
    ],
  },
}
