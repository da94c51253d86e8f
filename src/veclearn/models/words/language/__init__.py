"""The n-gram neural language model, with its examples, its counts and its growth."""
