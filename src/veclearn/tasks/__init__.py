"""What is done with any model's codes."""
