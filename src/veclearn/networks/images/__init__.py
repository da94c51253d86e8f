"""The autoencoder's parts for images. A batch of images is (n, channels, height, width)."""
