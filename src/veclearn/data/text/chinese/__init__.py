"""Learning the words of Chinese, which has no spaces."""
