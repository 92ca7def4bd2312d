// No character CNN.
(import '../lib/ablation.libsonnet') + {
  use_characters:: false,
}
