// BiDAF, which reads words, learns from the default reader, which reads pieces of words.
(import 'bidaf.jsonnet') + (import 'lib/distil.libsonnet')
