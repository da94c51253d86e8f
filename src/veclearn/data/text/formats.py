"""The readable text of PDF, Word and HTML files, each through a library."""

import re
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from veclearn.data import files
from veclearn.errors import InputError
from veclearn.paths import PathLike, suffix

_IN_THE_EXTRA = {".pdf": "pypdfium2", ".docx": "mammoth"}
_PDFIUM = threading.Lock()  # it must never run on two threads at once
_HYPHEN_AT_LINE_END = "\x02"  # as PDFium writes it, with no line end after it
_NO_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # which holds an encrypted .docx, or a .doc
# html-text puts a space at every tag, which for these would be inside a word.
_WITHIN_WORDS = ("a", "b", "big", "em", "font", "i", "mark", "s", "small", "strong", "sub", "u")
_MORE_BLOCKS = frozenset({"address", "caption", "center", "section", "summary"})
_UNSEEN = ("script", "style", "template", "noscript", "svg", "iframe")
# A browser shows what follows these, which lxml would drop.
_ENDS = re.compile(r"(?i)</(body|html)\s*>")
_BACK_FROM_A_NOTE = "↑</a>"  # the link that Mammoth adds to each footnote


def lacking_library(paths: Sequence[PathLike]) -> list[PathLike]:
    """The files that cannot be read until the extra is installed."""
    absent = {ending for ending, module in _IN_THE_EXTRA.items() if find_spec(module) is None}
    return [path for path in paths if suffix(path) in absent]


def pdf_pages(path: PathLike) -> list[str]:
    import pypdfium2

    with files.open_bytes(path) as stream:
        content = stream.read()
    pages = []
    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as document:
            for page in document:
                pages.append(page.get_textpage().get_text_bounded())
                page.close()
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError(f"{path} is protected by a password. Save it without one.") from error
        raise InputError(f"{path} is damaged, or is not a PDF file. Replace it.") from error
    pages = [page.replace(_HYPHEN_AT_LINE_END, "").replace("\r\n", "\n") for page in pages]
    # A glyph that its font maps to no character is often a space.
    return [_NO_CHARACTER.sub(" ", page).strip() for page in pages]


def docx_text(path: PathLike) -> str:
    """By way of HTML, because Mammoth's own plain text has no footnotes and no line breaks."""
    import mammoth

    try:
        with open(path, "rb") as file:
            is_container = file.read(4) == _OFFICE_CONTAINER
            if not is_container:
                converted = mammoth.convert_to_html(
                    file, convert_image=lambda image: [], include_embedded_style_map=False
                )
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    except Exception as error:  # Mammoth has no errors of its own, and raises whatever it meets
        raise InputError(f"{path} is damaged, or is not a Word file. Replace it.") from error
    if is_container:
        raise InputError(
            f"{path} is protected by a password, or is an old .doc file. "
            "Save it as .docx without a password."
        )
    return html_text(converted.value.replace(_BACK_FROM_A_NOTE, "</a>"), path)


def html_text(markup: str, path: PathLike) -> str:
    import html_text as library
    from lxml import etree

    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    tree = etree.fromstring(_ENDS.sub("", markup).encode() or b" ", parser)
    if tree is None:
        return ""
    if fatal := parser.error_log.filter_from_fatals():  # lxml returns only what came before
        raise InputError(
            f"{path}, line {fatal[0].line}: the HTML is damaged, or its tags are nested too "
            "deeply. Save it again from a browser."
        )
    for element in tree.xpath("//body//*[@hidden and @hidden != 'until-found']"):
        element.tag = "template"
    etree.strip_elements(tree, *_UNSEEN, with_tail=False)
    etree.strip_tags(tree, *_WITHIN_WORDS)
    for block in list(tree.iter("pre")):
        _keep_line_ends(block)
    text = library.etree_to_text(tree, newline_tags=library.NEWLINE_TAGS | _MORE_BLOCKS)
    return _NO_CHARACTER.sub("", text)


def _keep_line_ends(block: Any) -> None:
    """Make each line of a <pre> a block, as html-text would join them."""
    from lxml import etree

    for line_break in block.iter("br"):
        line_break.text = "\n"
    lines = _NO_CHARACTER.sub("", "".join(block.itertext())).split("\n")
    block.clear(keep_tail=True)
    for line in lines:
        etree.SubElement(block, "div").text = line
