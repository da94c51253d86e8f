"""Every format but TIFF, through Pillow."""
