"""The denoiser, with its training examples and its inference."""
