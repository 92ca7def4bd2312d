// No word vectors.
(import '../lib/ablation.libsonnet') + {
  use_words:: false,
}
