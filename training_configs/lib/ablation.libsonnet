// What each ablation varies: the paper's network.
(import '../bidaf.jsonnet') + (import 'budget.libsonnet')
