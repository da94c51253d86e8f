"""The endings that tell a file's type."""

import re

from veclearn.paths import PathLike, suffix

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", ".tab", *PARQUET, *SPREADSHEETS, *JSON_LINES)
ARRAYS = (".npy", ".npz", ".idx")
# By Pillow's name for each format. It knows more, but it runs Ghostscript for EPS, only recognises
# HDF5, GRIB, MPEG and WMF, and ignores the offset and scale of FITS values.
IMAGE_FORMATS = {
    "PNG": (".png", ".apng"),
    "JPEG": (".jpg", ".jpeg", ".jfif", ".jpe", ".mpo"),
    "TIFF": (".tif", ".tiff", ".btf"),
    "WEBP": (".webp",),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "AVIF": (".avif", ".avifs"),
    "HEIF": (".heic", ".heif", ".hif"),
    "JPEG2000": (".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"),
    "PPM": (".pbm", ".pgm", ".ppm", ".pnm", ".pfm"),
    "BLP": (".blp",),
    "CUR": (".cur",),
    "DCX": (".dcx",),
    "DDS": (".dds",),
    "DIB": (".dib",),
    "FLI": (".fli", ".flc"),
    "ICNS": (".icns",),
    "ICO": (".ico",),
    "MSP": (".msp",),
    "PCD": (".pcd",),
    "PCX": (".pcx",),
    "PIXAR": (".pxr",),
    "PSD": (".psd",),
    "QOI": (".qoi",),
    "SGI": (".sgi", ".rgb", ".rgba", ".bw"),
    "SUN": (".ras",),
    "TGA": (".tga",),
    "XBM": (".xbm",),
    "XPM": (".xpm",),
}
IMAGES = {ending: name for name, endings in IMAGE_FORMATS.items() for ending in endings}

HTML = (".html", ".htm", ".xhtml")
FORMATTED = (".pdf", ".docx", *HTML)  # a library takes the text out of these
DOCUMENTS = (".txt", ".text", ".md", ".markdown", ".rst", *FORMATTED)
# These can be text, but it is data, a page's parts, or markup that would be taken for words.
NOT_DOCUMENTS = {
    *TABLES,
    *IMAGES,
    *(".xml", ".xmp", ".ini", ".url", ".css", ".js", ".download", ".svg", ".ps", ".eps"),
    *(".doc", ".rtf", ".eml", ".mht", ".mhtml", ".ipynb"),
}

WRITTEN_TABLES = (".csv", ".tsv", ".parquet", ".jsonl")
WRITTEN_CODES = (".npy", *WRITTEN_TABLES)
FIGURES = (".png", ".svg", ".pdf")


def is_array_file(path: PathLike) -> bool:
    like_mnist = re.search(r"idx\d-\w+(\.gz)?$|-ubyte(\.gz)?$", str(path))
    return suffix(path) in ARRAYS or bool(like_mnist)
