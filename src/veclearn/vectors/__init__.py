"""`WordVectors`, and the files that hold them."""
