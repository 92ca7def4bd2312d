// The small, equal budget under which ablations and other readers are compared.
(import 'quick.libsonnet') + {
  steps:: 1000,
  data_loader+: { batches_per_epoch: $.steps },
}
