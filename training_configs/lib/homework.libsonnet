local data = import 'data.libsonnet';

{
  minitrain: data.minitrain,
  full: data.homework + { batch_size:: 32, learning_rate:: 6e-3, warmup_steps:: 100 },
  // What the assignment's encoder lacks: word matches, word order nearby, and distance.
  better_encoder: {
    local width = self.width,
    layers:: 3,
    heads:: 2,
    exact_match:: true,
    model+: {
      source+: {
        encoder+: {
          distance_bias: true,
          local_layer: { type: 'qa_bilstm', hidden_dim: width / 2 },
        },
      },
    },
  },
}
