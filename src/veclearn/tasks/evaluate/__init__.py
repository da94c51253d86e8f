"""The scores that suit a model."""
