"""Tables: from files and frames to numbers, and back."""
