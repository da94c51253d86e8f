"""What stands between the words in a stream of word numbers. Importing this loads no Numba."""

END_OF_LINE = -1
RARE = -2  # a word that is too rare to have a number
HOLE = -3  # for Chinese words, until they are known; the lowest of these
