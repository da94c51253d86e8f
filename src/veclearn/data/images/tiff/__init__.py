"""TIFF files, with their pages, channels and calibration."""
