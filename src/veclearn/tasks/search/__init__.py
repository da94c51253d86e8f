"""Search by meaning and by exact words, and the index that makes it quick."""
