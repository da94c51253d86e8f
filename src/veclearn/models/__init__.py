"""One estimator to a file, and what they share."""
