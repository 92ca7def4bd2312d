// qa_bidaf with the network, batch size and optimiser of stock_bidaf.jsonnet.
local stock = import 'stock_bidaf.jsonnet';

(import '../../training_configs/bidaf.jsonnet') + {
  condition_on_start:: true,
  batch_size:: stock.data_loader.batch_sampler.batch_size,
  average_decay:: null,
  vocabulary: {},
  model+: {
    embedder+: { token_embedders+: { words+: { trainable: false } } },
    word_encoder+: { output_dim: null },
  },
  trainer+: stock.trainer + { learning_rate_scheduler: null },
}
