"""Text: from files and strings to a stream of word numbers."""
