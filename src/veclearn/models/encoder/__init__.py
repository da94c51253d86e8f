"""The encoder: a pretrained network, and what is learned on top of it."""
