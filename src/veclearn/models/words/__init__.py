"""The methods for text."""
