// No query-to-context attention.
(import '../lib/ablation.libsonnet') + {
  model+: { interaction+: { q2c: false } },
}
