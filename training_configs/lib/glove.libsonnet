{
  vectors:: '(https://nlp.stanford.edu/data/glove.6B.zip)#glove.6B.%dd.txt' % $.word_dim,
  word_dim:: 300,
}
