"""The methods for tables, arrays and images."""
