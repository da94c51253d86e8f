"""How odd each row, image or text is."""

from veclearn.tasks.outliers.find import find_outliers, outlier_frames

__all__ = ["find_outliers", "outlier_frames"]
