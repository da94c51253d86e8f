import gzip
import io
import sys
from pathlib import Path

import docx
import numpy as np
import polars as pl
import pypdf
import pytest
import samples
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image
from saved_answers import FIXTURES

import veclearn as vl
from veclearn.data.open import open_documents, open_texts
from veclearn.data.reading import Reading, Settled
from veclearn.data.text import formats
from veclearn.data.text.folders import folder_kind
from veclearn.errors import InputError, MissingExtraError, OptionError


def pdf(*pages):
    with rc_context({"pdf.fonttype": 42}), PdfPages(content := io.BytesIO()) as document:
        for text in pages:
            figure = Figure((20, 4))
            figure.text(0.05, 0.5, text)
            document.savefig(figure)
    return content.getvalue()


def saved(document, *how):
    document.save(content := io.BytesIO(), *how)
    return content.getvalue()


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def picture(format):
    return saved(Image.new("L", (8, 8)), format)


def locked(content, password):
    writer = pypdf.PdfWriter(io.BytesIO(content))
    writer.encrypt(password, "the owner's")
    writer.write(content := io.BytesIO())
    return content.getvalue()


def write(contents, folder="docs"):
    for name, content in contents.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(source):
    return dict(zip(source.items(), source, strict=True))


def text_of(name, content):
    (text,) = vl.open_data(Path(write({name: content}), name), unit="file")
    return text


@pytest.fixture
def papers():
    """Forty documents on known topics. All but the last ten are in their topic's folder."""
    texts, topics = samples.topic_texts(400)
    kinds = [(".txt", str), (".md", str), (".html", "<p>{}</p>".format), (".docx", word)]
    truth = {}
    for number, topic in enumerate(topics[:40]):
        ending, make = kinds[number % 4] if number else (".pdf", pdf)
        own = [text for text, other in zip(texts, topics, strict=True) if other == topic]
        name = f"{topic}/{number}{ending}" if number < 30 else f"{number}{ending}"
        write({name: make("\n".join(own[number : number + 5]))}, "papers")
        truth[name] = topic
    return truth


def test_a_pdf_gives_its_pages_with_broken_words_joined():
    content = pdf("Café in Köln\nis a manip-\nulation", "", "Привет")
    assert text_of("a.PDF", content) == "Café in Köln\nis a manipulation\n\nПривет"
    assert text_of("a.pdf.gz", gzip.compress(pdf("packed"))) == "packed"
    assert text_of("b.pdf", locked(pdf("may not be printed"), "")) == "may not be printed"


def test_a_word_file_gives_its_tables_in_place_and_its_changes_accepted():
    document = docx.Document()
    paragraph = document.add_paragraph("Un")
    paragraph.add_run("broken").bold = True
    for change in (
        "<w:del {}><w:r><w:delText> old</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>ness</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    left, right = document.add_table(1, 2).rows[0].cells
    left.text, right.text = "a < b", "right"
    document.add_picture(io.BytesIO(picture("PNG")))
    document.add_paragraph("two\nlines")
    assert text_of("a.docx", saved(document)) == "Unbrokenness\n\na < b\n\nright\n\ntwo\nlines"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title>T</title><style>p {}</style><p>a\nb<script>no</script> c<p>d", "T\n\na b c\n\nd"),
        ("<p><b>W</b>ord &amp; 中<a href=x>文</a><!-- no --></p>", "Word & 中文"),
        ("<section>a</section><section>b</section><p hidden>no</p>", "a\nb"),
        ("<table><tr><td>a<td>b<tr><td>c</table>", "a b\nc"),
        ("<pre>a\n<span>b</span><br>c</pre>d", "a\nb\nc\n\nd"),
        ("<html><body><p>a</p></body></html><p>b</p>", "a\n\nb"),
        ("<p>a<script>no</script>&#1;b<pre>c&#2;</pre>", "ab\n\nc"),
        ("<div>" * 300 + "deep", "deep"),
        ("<!-- nothing -->", ""),
    ],
    ids=lambda value: value[:16],
)
def test_html_gives_its_readable_text(markup, text):
    assert text_of("a.html", markup) == text


@pytest.mark.parametrize(("text", "encoding"), [("5 €", "iso-8859-15"), ("да", "koi8-r")])
def test_a_pages_declared_encoding_comes_before_a_guess_and_the_models(text, encoding):
    page = "<html>" + "\n" * 9 + f'<META CHARSET="{encoding}">\n<p>{text}</p>'
    reading = Reading(settled=Settled(encoding="cp1250", unit="file"))
    assert list(open_texts(write({"a.htm": page.encode(encoding)}), reading)) == [text]


def test_every_file_is_an_item_or_is_named(words, cli):
    others = {f"img/{n}.png": picture("PNG") for n in range(20)}
    others |= {
        "old.doc": b"\xd0\xcf\x11\xe0",
        "~$c.docx": "me",
        "labels.csv": "a,b",
        "x": bytes(99),
    }
    known = words.vectors_.words[0]
    write(others | {"1024": known, "scan.pdf": picture("PDF"), "sub/c.docx": word(known)})
    write({"cover.pdf": pdf(known, "", "")})
    words.save("m")
    cli("embed", "m", "docs", "--unit", "file", "-o", "codes.csv")
    assert pl.read_csv("codes.csv")["item"].to_list() == [
        *("1024", "cover.pdf", "scan.pdf", "sub/c.docx")
    ]
    skipped, empty, partly, _ = cli.err.splitlines()
    assert "24 file(s)" in skipped
    assert all(name in skipped for name in ("old.doc", "~$c.docx", "labels.csv", "0.png"))
    assert "no text in 1 file(s)" in empty and "scan.pdf" in empty and "OCR" in empty
    assert "most pages of 1 file(s)" in partly and "cover.pdf" in partly


BROKEN = {
    "locked.pdf": (lambda: locked(pdf("a"), "secret"), "password"),
    "cut.pdf": (lambda: pdf("a")[:200], "damaged"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "password"),
    "cut.docx": (lambda: word("a")[:900], "damaged"),
    "deep.html": (lambda: "<div>" * 3000, "nested too deeply"),
    "stray.txt": (lambda: "ééé\n".encode() * 9 + b"\xe9\n", "line 10: not UTF-8"),
}


@pytest.mark.parametrize("unit", ["line", "file"])
@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_one_error_or_is_skipped_and_named(name, unit, words, cli):
    make, cause = BROKEN[name]
    write({"a.txt": "one", name: make(), "z.txt": "two"})
    words.save("m")
    command = ["embed", "m", "docs", "--unit", unit, "-o", "codes.csv"]
    error = cli.fails(*command)
    assert name in error and cause in error
    assert "--skip-broken" in error or (name, unit) == ("stray.txt", "line")
    cli(*command, "--skip-broken")
    assert f"Skipped 1 broken file(s): {Path('docs', name)}" in cli.err
    assert [item[0] for item in pl.read_csv("codes.csv")["item"]] == ["a", "z"]


def test_a_folder_with_nothing_to_read_says_why(cli):
    fit = ["fit", "word2vec", "--unit", "file", "--skip-broken", "-o", "m"]
    assert "a.doc" in cli.fails(*fit, write({"a.doc": "x"}, "old"))
    assert "OCR" in cli.fails(*fit, write({"a.pdf": picture("PDF")}, "scans"))
    assert "damaged" in cli.fails(*fit, write({"a.pdf": "x"}, "broken"))


def test_a_missing_extra_is_never_a_silent_skip(monkeypatch):
    write({"a.html": "<p>one", "b.pdf": pdf("two")})
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    for data, unit in (("docs", "file"), ("docs/b.pdf", "line")):
        with pytest.raises(MissingExtraError, match=r"b\.pdf.*veclearn\[documents\]"):
            vl.open_data(data, unit=unit, skip_broken=True)
    source = vl.open_data("docs")
    assert list(source) == ["one"] and "veclearn[documents]" in source.remarks[0]


def test_by_line_a_document_is_its_paragraphs():
    source = vl.open_data(write({"a.txt": "one\n\ntwo", "b.docx": word("three", "", "four")}))
    assert read(source) == {
        "a.txt:1": "one",
        "a.txt:2": "",
        "a.txt:3": "two",
        "b.docx:1": "three",
        "b.docx:2": "four",
    }
    assert "--unit file" in source.remarks[0]


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_that_records_no_unit_reads_a_folder_as_it_did(version):
    vl.load(FIXTURES / f"format-{version}/word2vec.safetensors").save("again")
    model, folder = vl.load("again"), write({"a.html": "<p>one</p>\n\n<hr>", "b.docx": word("two")})
    assert list(model.open(folder, Reading())) == ["<p>one</p>", "", "<hr>"]
    assert list(model.open("docs/b.docx", Reading())) == ["two"]
    assert list(model.open(folder, Reading(unit="line"))) == ["one", "two"]


def test_documents_go_from_fit_to_labels(papers, cli):
    cli("fit", "word2vec", "papers", "--unit", "file", "--dim", 16, "--seed", 0, "-o", "m")
    cli("classify", "m", "papers", "--labels", "folder", "-o", "all.csv")
    assert dict(pl.read_csv("all.csv").select("item", "label").rows()) == papers
    cli("suggest", "m", "papers", "-n", 12, "-o", "sheet.csv")
    sheet = pl.read_csv("sheet.csv")
    sheet.with_columns(label=sheet["item"].replace(papers)).write_csv("sheet.csv")
    cli("classify", "m", "papers", "--labels", "sheet.csv", "-o", "all.csv")
    assert dict(pl.read_csv("all.csv").select("item", "label").rows()) == papers


@pytest.mark.parametrize("query", ["31.docx", "papers/31.docx"])
def test_a_document_finds_others_like_it(query, papers, words):
    found = vl.find_similar(words, query, "papers", 3, unit="file")["item"]
    assert "31.docx" not in found and {papers[name] for name in found} == {papers["31.docx"]}


def test_codes_from_elsewhere_can_be_those_of_documents_among_many_pictures(words):
    texts = samples.topic_texts(3)[0]
    write({f"{n}.txt": text for n, text in enumerate(texts)})
    write({f"figure-{n}.png": picture("PNG") for n in range(4)})
    codes = vl.embed(words, "docs", unit="file")
    assert sorted(vl.suggest(codes.reverse(), "docs", 3, unit="file")["text"]) == sorted(texts)


def test_a_map_is_coloured_by_folder(papers, words):
    legend = vl.plot_map(words, "papers", unit="file", layout="components").findobj(
        lambda artist: hasattr(artist, "get_text")
    )
    assert set(papers.values()) <= {text.get_text() for text in legend}


def test_the_unit_is_kept_for_files_and_for_nothing_else(papers):
    vl.Word2Vec(8, epochs=1, unit="file").fit("papers").save("m")
    model, notes = vl.load("m"), []
    Path("a.txt").write_text("one\ntwo\nthree")
    pl.DataFrame({"body": ["one", "two"]}).write_csv("a.csv")
    assert vl.embed(model, "a.txt", progress=notes.append)["item"].to_list() == ["a.txt"]
    assert any("--unit line" in (note.note or "") for note in notes)
    assert len(model.vectors_.embed("a.txt", unit="line")) == 3
    assert len(model.transform("a.csv")) == len(model.transform(["one", "two"])) == 2
    assert len(model.transform(vl.open_data("papers"))) == 40
    assert len(model.transform(Path("papers").rglob("*.md"))) == 10
    texts = samples.topic_texts(50)[0]
    assert len(model.partial_fit(iter(texts)).transform("papers")) == 40
    assert len(vl.Word2Vec(epochs=1, start_from="m").fit("papers").transform("papers")) == 40


def test_a_unit_is_refused_where_it_means_nothing(words, orchard_csv):
    for model, data in (
        (words, orchard_csv),
        (words, ["a.pdf", "b.pdf"]),
        (vl.PCA(2).fit(orchard_csv), orchard_csv),
    ):
        with pytest.raises(OptionError, match="--unit.* is for files of text"):
            vl.embed(model, data, unit="file")
    with pytest.raises(OptionError, match="one of line, file"):
        vl.open_data(orchard_csv, unit="page")
    with pytest.raises(InputError, match="only Paths"):
        list(open_texts(["one", Path(orchard_csv)], Reading(settled=Settled(unit="file"))))


def test_documents_are_items_unless_something_says_otherwise():
    write({"a.txt": "1\n2\n3", "b.html": "<p>4<p>5"})
    Path("t.csv").write_text("body\none\ntwo\n")

    def count(data, **answers):
        return open_documents(data, Reading(**answers)).count()

    assert count("docs") == count(vl.open_data("docs")) == count(Path("docs").glob("*")) == 2
    assert (count("docs/b.html"), count("docs/a.txt"), count("t.csv")) == (1, 3, 2)
    assert count("docs", unit="line") == count(vl.open_data("docs", unit="line")) == 5
    assert count("docs", settled=Settled(unit="line")) == 5
    of_a_table = Settled(separator=",", text_column="body")
    write({"c.pdf": pdf("6\n7")})
    assert (count("docs", settled=of_a_table), count("docs/c.pdf", settled=of_a_table)) == (3, 1)
    assert open_texts(open_documents("docs", Reading()), Reading()).count() == 3


def test_by_file_a_window_runs_on_over_line_ends():
    corpus = samples.read_corpus(
        vl.open_data(write({"a": "a b\nc", "b": "d"}), unit="file"), min_count=1
    )
    assert corpus.ids.tolist() == [0, 1, 2, -1, 3, -1]


@pytest.mark.parametrize("unit", ["line", "file"])
def test_each_document_is_parsed_once(unit, papers, monkeypatch):
    parsed, parse = [], formats.docx_text
    monkeypatch.setattr(formats, "docx_text", lambda path: parsed.append(path) or parse(path))
    source = vl.open_data("papers", unit=unit)
    vl.suggest(vl.Word2Vec(8, epochs=1).fit(source), source, 5)
    assert len(parsed) == len(set(parsed)) == 10


def test_details_of_a_long_document_are_short():
    source = vl.open_data(write({"a/b/c.txt": "\n A\ttitle\n\n" + "word " * 9999}), unit="file")
    ((folder, text),) = source.details().rows()
    assert folder == "a/b" and text.startswith("A title word") and len(text) == 300


def test_a_documents_code_is_that_of_its_text(words):
    texts = samples.topic_texts(2)[0]
    write({"a.pdf": pdf(*texts), "b.docx": word(*texts), "c.html": "<br>".join(texts)})
    wanted = words.transform([" ".join(texts)] * 3)
    np.testing.assert_allclose(words.vectors_.embed("docs", unit="file"), wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        ("a.pdf b.docx c.md logo.png", "documents"),
        ("a.pdf a.jpg b.pdf b.jpg c.pdf", "documents"),
        ("a.html a_files/1.png a_files/2.png", "documents"),
        ("README.txt LICENSE a.jpg", "images"),
        ("a.jpg b.jpg labels/a.txt labels/b.txt classes.txt", "images"),
        ("a.jpg a.csv b.csv c.json", "images"),
    ],
)
def test_a_folder_is_what_it_has_most_of(names, kind):
    assert folder_kind(write(dict.fromkeys(names.split(), "text"))) == kind
