// What every experiment shares. A config is this + data + a model, with its knobs (::) set.
{
  batch_size:: 32,
  epochs:: 10,
  learning_rate:: 2e-3,
  warmup_steps:: 20,
  average_decay:: null,  // weight averaging, used for validation and the archive
  precision:: 'auto',  // bf16 where the hardware has it; 'fp32' forces fp32
  validation_metric:: '+f1',
  seed:: 13,
  distractors:: 0,  // other passages that each training question reads under the same softmax
  excerpt:: null,  // most training batches read only this many tokens of a passage
  no_answer:: false,  // learn to abstain, from unanswerable questions; not for seq2seq

  random_seed: $.seed,
  numpy_seed: $.seed,
  pytorch_seed: $.seed,
  datasets_for_vocab_creation: ['train'],
  data_loader: { type: 'qa_batches', batch_size: $.batch_size, shuffle: true, distractors: $.distractors },
  validation_data_loader: { type: 'qa_batches', batch_size: 64 },
  model: { precision: $.precision, [if $.no_answer then 'no_answer']: true },
  trainer: {
    type: 'qa_trainer',
    num_epochs: $.epochs,
    validation_metric: $.validation_metric,
    optimizer: { type: 'qa_muon', lr: $.learning_rate },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: $.warmup_steps },
    moving_average: if $.average_decay != null then { type: 'qa_exponential', decay: $.average_decay },
    patience: 1000000,  // the schedule needs all its epochs; null would draw a warning
    grad_norm: 5,
    checkpointer: { type: 'qa_atomic', save_every_num_batches: 1000 },
    callbacks: [{ type: 'tensorboard' }, { type: 'console_logger', should_log_inputs: false }],
    run_confidence_checks: false,  // they look for batch norm, which no model here has
  },
  evaluation: { type: 'qa_answers' },
}
