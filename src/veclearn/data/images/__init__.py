"""Images: from files and arrays to numbers, and back."""
