// The encoder of best.jsonnet under the decoder of part 1, with copying.
local homework = import '../lib/homework.libsonnet';

(import '../seq2seq_transformer.jsonnet') + homework.full + homework.better_encoder + {
  epochs:: 1,
  copy:: true,
  beam_size:: 4,
}
