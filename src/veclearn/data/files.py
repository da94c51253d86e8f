"""Finding files, and reading them as bytes or text however they were packed and encoded."""

import codecs
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from veclearn.data.reading import Reading
from veclearn.errors import InputError, OptionError, VeclearnError
from veclearn.paths import PathLike

BLOCK = 2**21
_SAMPLE = 2**16
_WESTERN = "Windows-1252"
# These fit Western text as well as its own code page does, and no usual program writes them.
_NEVER_SEEN = (
    "hp-roman8",
    *(f"iso8859-{part}" for part in (3, 4, 10, 14, 16)),
    *(
        f"cp{page}"
        for page in (720, 737, 775, 855, 856, 857, 860, 861, 862, 863, 864, 865, 869, 1006, 1125)
    ),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
CONTACT_SHEET = "contact sheet"
FIGURE_MARK = "veclearn: "  # starts the Software entry of the PNG figures that we draw


def visible_files(folder: PathLike) -> list[Path]:
    """The files in a folder and its subfolders, sorted, without hidden ones.

    A folder's own files come before those of its subfolders.
    """

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")

    found, walked = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        walked.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(Path(parent, name)) not in walked
        )
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return [path for path in found if path.is_file()]


def parquet_parts(path: PathLike) -> list[Path]:
    """A Parquet file, whatever its name, or the files of a folder that holds a table in parts."""
    if not os.path.isdir(path):
        return [Path(path)] if _is_parquet(Path(path)) else []
    every = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    first = next((file for file in every if not file.name.startswith(("_", "."))), None)
    if first is None or not _is_parquet(first):  # so a folder of photos is not listed for this
        return []
    parts = [file for file in visible_files(path) if not file.name.startswith("_")]
    return parts if all(map(_is_parquet, parts)) else []


def _is_parquet(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(5) in (b"PAR1\x15", b"PAR1\x19")  # the magic, then a Thrift field


def our_figure(path: PathLike) -> str | None:
    """What kind of figure a PNG file is, if we drew it."""
    try:
        with open(path, "rb") as file:
            head = file.read(128)
    except OSError:
        return None
    found = re.search(f"Software\0{FIGURE_MARK}([a-z ]+)\\.".encode(), head)
    return found[1].decode() if found else None


def starts_like_vectors(path: PathLike) -> bool:
    """Whether a file's first line is word2vec's two counts, or a word with its numbers."""
    try:
        with open_bytes(path) as stream:
            fields = stream.readline(2**20).split()
    except InputError:
        return False
    numbers = [bool(re.fullmatch(rb"[-+]?[\d.]+([eE][-+]?\d+)?", field)) for field in fields]
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        return True
    fractions = any(b"." in field for field in fields[1:])
    return len(fields) > 2 and not numbers[0] and all(numbers[1:]) and fractions


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed; `-` is standard input, and a zip file is its one member."""
    from xopen import xopen

    try:
        with ExitStack() as stack:
            stdin = str(path) == "-"
            raw: Any = sys.stdin.buffer if stdin else stack.enter_context(open(path, "rb"))
            if raw.peek(4)[:4] == b"PK\3\4" and raw.seekable():
                archive = stack.enter_context(zipfile.ZipFile(raw))
                raw = stack.enter_context(archive.open(_only_member(archive, path)))
            # Behind a BufferedReader the name is hidden, so the content alone tells the packing.
            yield stack.enter_context(
                xopen(io.BufferedReader(_Nameless(raw), BLOCK), "rb", threads=0)
            )
    except VeclearnError:
        raise
    except _read_errors() as error:
        if getattr(error, "errno", None):
            cause = f"Cannot read {path}: {getattr(error, 'strerror', '')}. Check the path."
        else:
            cause = f"{path} is a truncated or damaged archive ({error}). Copy it again."
        raise InputError(cause) from error


def _read_errors() -> tuple[type[Exception], ...]:
    """xopen inflates with the fastest library that is installed, and each has its own error."""
    loaded = [sys.modules.get(name) for name in ("isal.isal_zlib", "zlib_ng.zlib_ng")]
    inflating = [zlib.error, *(module.error for module in loaded if module)]
    return OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, *inflating


class _Nameless(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self.stream.readinto(buffer))


def _only_member(archive: zipfile.ZipFile, path: PathLike) -> str:
    names = [n for n in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", n)]
    if len(names) != 1:
        raise InputError(
            f"{path} is a zip archive of {len(names)} files ({', '.join(names[:4])}). "
            "Unzip it and name the file or folder that you want."
        )
    return names[0]


def _sample(block: bytes) -> bytes:
    """A block's first lines, and the others that are not ASCII or may declare an encoding."""
    if b"\0" in block[:_SAMPLE]:  # UTF-16, UTF-32 or no text
        return block[:_SAMPLE]
    lines = block.splitlines(keepends=True)
    telling = (line for line in lines[5:] if not line.isascii() or b"charset" in line.lower())
    return b"".join([*lines[:5], *telling])


def _is_plain(block: bytes) -> bool:
    return block.isascii() and b"\0" not in block


def _is_utf8(sample: bytes) -> bool:
    """A few stray bytes leave it UTF-8, in which they are then reported."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    stray = text.count("\ufffd") - sample.count("\ufffd".encode())
    return b"\0" not in sample and 2 * stray <= beyond_ascii


def _detect(block: bytes) -> tuple[str | None, str | None]:
    """The encoding, or None for what is not text; and the media type."""
    sample = _sample(block)
    if _is_utf8(sample):
        return "utf-8", "text/plain"
    import chardet

    eras = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME
    found = chardet.detect(
        sample, encoding_era=eras, prefer_superset=True, exclude_encodings=_NEVER_SEEN
    )
    return found["encoding"], found["mime_type"]


def is_binary(path: PathLike) -> bool:
    with open(path, "rb") as file:
        if file.read(4) == b"PK\3\4":  # in a folder, that is an office document or a backup
            return True
    with open_bytes(path) as stream:
        return _detect(stream.read(2 * _SAMPLE))[0] is None


def _encoding_of(block: bytes, path: PathLike, at_fit: str | None) -> str:
    """A few words cannot tell code pages apart, so a model's own comes before the library's."""
    encoding, media_type = _detect(block)
    if encoding is None:
        kind = (media_type or "").partition("/")[2].removeprefix("x-").upper()
        what = "binary data" if kind in ("", "OCTET-STREAM") else f"a {kind} file"
        raise InputError(f"{path} is {what}, not text. Export its text or its table first.")
    if _is_unicode(encoding):
        return encoding
    if at_fit and not _is_unicode(at_fit):
        return at_fit
    # A model keeps the answer for later files, so of code pages that agree the usual one is named.
    is_western = block.decode(encoding, "replace") == block.decode(_WESTERN, "replace")
    return _WESTERN if is_western else encoding


def _is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def read_text(
    path: PathLike, reading: Reading, found: Callable[[str], None] | None = None
) -> Iterator[str]:
    """A file's text in blocks, with every line end as LF and no byte-order mark.

    Unless it is given, the encoding is decided at the first block that is not plain ASCII, and
    `found` is told any but UTF-8.
    """
    encoding = reading.encoding
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder, line, first = _decoder(encoding) if encoding else None, 1, True
    with open_bytes(path) as stream:
        while True:
            block = stream.read(BLOCK) + stream.readline(BLOCK // 16)  # whole lines need no cutting
            if decoder is None and not _is_plain(block):
                encoding = _encoding_of(block, path, reading.settled.encoding)
                decoder = _decoder(encoding)
                if found and encoding != "utf-8":
                    found(_common_name(encoding))
            try:
                text = decoder.decode(block, not block) if decoder else block.decode()
            except UnicodeError as error:
                line += getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
                raise InputError(
                    f"{path}, line {line}: not {_common_name(encoding or '')} text. "
                    "If it is a text file, name its encoding with --encoding or save it as UTF-8."
                ) from error
            text = text.removeprefix("\ufeff") if first else text
            if "\r" in text or newlines.getstate()[1]:  # it is slow even with nothing to do
                text = newlines.decode(text, not block)
            line, first = line + text.count("\n"), False
            if text:
                yield text
            if not block:
                return


def _common_name(encoding: str) -> str:
    return codecs.lookup(encoding).name.upper().replace("CP125", "Windows-125")


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        b"\0\0\0\0".decode(encoding)
    except LookupError as error:
        raise OptionError(
            f"{encoding!r} is not a text encoding. Use a name such as utf-8, cp1251 or shift_jis."
        ) from error
    return codecs.getincrementaldecoder(encoding)()


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    return lines_of(read_text(path, Reading(encoding)))


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    """A text's lines, empty ones too, without their ends."""
    pending: list[str] = []
    for block in blocks:
        *whole, rest = block.split("\n")
        if whole:
            whole[0], pending = "".join([*pending, whole[0]]), []
            yield from whole
        pending.append(rest)
    if last := "".join(pending):
        yield last


def whole_lines(blocks: Iterable[str], size: int) -> Iterator[str]:
    """A text in pieces that end with a line's end, and take about `size` from each block."""
    pending: list[str] = []
    for block in blocks:
        start = 0
        while start < len(block):
            stop = start + size
            if cut := block.rfind("\n", start, stop) + 1 or block.find("\n", stop) + 1:
                yield "".join([*pending, block[start:cut]])
                pending, start = [], cut
            else:
                pending.append(block[start:])
                break
    if pending:
        yield "".join([*pending, "\n"])


def well_formed(text: str) -> str:
    """With U+FFFD for each surrogate, such as half an emoji in JSON, which UTF-8 cannot hold."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text
