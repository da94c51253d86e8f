"""A model's saved preprocessing: from a source to rows of numbers, and back."""
