// The paper's network with exact-match features, for one epoch.
(import '../bidaf.jsonnet') + (import '../lib/quick.libsonnet') + { exact_match:: true }
