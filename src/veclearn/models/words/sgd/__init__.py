"""Threaded stochastic gradient descent, for word2vec and fastText."""
