// The paper's network, unchanged, under a faster recipe.
(import '../bidaf.jsonnet') + (import '../lib/tuned.libsonnet') + { epochs:: 5 }
