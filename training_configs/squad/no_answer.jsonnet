// The quick recipe on SQuAD 2.0, whose unanswerable questions teach it to abstain.
(import 'quick.jsonnet') + (import '../lib/data.libsonnet').squad2
