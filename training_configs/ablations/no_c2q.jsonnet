// No context-to-query attention: each passage word gets the question's mean.
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { c2q: false } },
}
