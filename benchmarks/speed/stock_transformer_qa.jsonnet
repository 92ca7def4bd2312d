// allennlp-models' transformer_qa on the encoder and batch size of pretrained_transformer.jsonnet.
local ours = import '../../training_configs/pretrained_transformer.jsonnet';

{
  dataset_reader: { type: 'transformer_squad', transformer_model_name: ours.encoder },
  model: { type: 'transformer_qa', transformer_model_name: ours.encoder },
  vocabulary: { type: 'empty' },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: ours.batch_size } },
  trainer: { num_epochs: 1, grad_norm: 1, optimizer: ours.trainer.optimizer, run_confidence_checks: false },
}
