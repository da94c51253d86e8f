"""Labels: those that are known, those to ask for, and one for every item."""
