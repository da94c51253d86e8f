"""What an index keeps of its input, and the sources that stand in for it later."""
