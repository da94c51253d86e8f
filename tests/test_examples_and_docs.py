"""The examples, the manual's code and the built package all run."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from matplotlib import pyplot
from PIL import Image

import veclearn as vl
from veclearn.cli.app import app
from veclearn.models.denoiser import model as denoiser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("pca_iris", r"(?s)98%.*agree: True\nPCA: [^\n]* 5\d%.* 100%.*Kernel PCA.* 100%"),
        (
            "autoencoder_digits",
            r"PyTorch: .* [2-9]\d% of .* [4-9]\d% are.*\nveclearn: .* [3-9]\d% of .* [6-9]\d% are",
        ),
        # Dim digits that are only brightened have an error of 0.08.
        ("denoise_digits", r"PyTorch: .* 0\.0[0-5].*\nveclearn: .* 0\.0[0-5]"),
        (
            "word_vectors",
            r"(?s)cat: kitty.*One-hot +0.00 +0.00(\n[^\n]* (0\.9\d|1\.00) +-?0\.[0-5]\d){5}",
        ),
        ("trigram_model", r"(?s)At best: 5 of.*PyTorch: 5 wrong.*veclearn: 5 wrong"),
        ("torch_classifier", r"(9\d|100)%"),
    ],
)
def test_an_example_ends_in_its_result(name, printed, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    pyplot.close("all")
    assert re.search(printed, capsys.readouterr().out)


def write_the_manuals_inputs():
    topics = samples.TOPICS | {"people": ["king", "queen", "man", "woman"]}
    texts, names = samples.topic_texts(300, topics=topics)
    Path("notes.txt").write_text("\n".join(texts))
    Path("names.txt").write_text("red apple\nking\n")
    Path("questions.txt").write_text("man king woman queen\n")
    pl.DataFrame({"body": texts, "topic": names[:25] + [None] * 275}).write_csv("reviews.csv")
    for number, (text, topic) in enumerate(zip(texts[:60], names, strict=False)):
        Path("papers", topic).mkdir(parents=True, exist_ok=True)
        Path("papers", topic, f"{number}.html").write_text(f"<p>{text}</p>")
    Path("draft.md").write_text(texts[60])
    samples.orchard().write_csv("orchard.csv")
    for i, image in enumerate(samples.scenes(12, 36)):
        for folder, pixels in (("photos", image), ("noisy", samples.with_noise(image, 20, i))):
            Path(folder).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(f"{folder}/{i}.png")
    for number, subject in enumerate(["beach", "dogs"] * 2):
        Path("examples", subject).mkdir(parents=True, exist_ok=True)
        shutil.copy(f"photos/{number}.png", f"examples/{subject}")
    shutil.copytree("noisy", "new-photos")
    pl.DataFrame({"item": [f"{i}.png" for i in range(4)], "label": list("abab")}).write_csv(
        "labels.csv"
    )
    np.save("codes.npy", samples.blobs((6, 6))[0])


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_a_pages_code_runs(page, cli, monkeypatch, tiny_defaults):
    """Blocks marked sh and python run in order. Those marked console show runs on outside data."""
    write_the_manuals_inputs()
    monkeypatch.setattr(denoiser, "DEFAULT_MINUTES", 0.005)
    monkeypatch.setattr("veclearn.models.rows.autoencoder.default_steps", lambda n: 20)
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else []:
            cli(*shlex.split(line, comments=True)[1:])


def test_the_reference_names_every_command_and_python_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    names, quoted = [*app.commands, *dir(vl)], set(re.findall(r"`(\w+)", reference))
    assert [name for name in names if name not in quoted] == []


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    ]
    assert len(links) > 10 and [link for link in links if not link.exists()] == []


def test_links_to_sections_lead_to_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page.parent / file if file else page, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 10 and [link for link in links if link[1] not in anchors(link[0])] == []


def test_the_wheel_runs_outside_the_checkout(orchard_csv):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()],
        cwd=ROOT,
        check=True,
    )
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall()
    code = (
        "import veclearn as vl; print(vl.__file__); "
        "vl.map_page(vl.PCA(2).fit('orchard.csv'), 'orchard.csv').save('m.html')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (
        Path(done.stdout.strip()).resolve().with_name("py.typed")
        == Path("veclearn/py.typed").resolve()
    )
    assert Path("veclearn/py.typed").exists() and "Comice" in Path("m.html").read_text("utf-8")


def test_the_method_in_the_architecture_page_works_with_every_task():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    method, line = re.findall(r"```py\n(.*?)```", text, re.S)
    package = Path(shutil.copytree(ROOT / "src/veclearn", "veclearn"))
    (package / "models/rows/random_projection.py").write_text(method)
    table = package / "models/methods.py"
    table.write_text(table.read_text().replace("METHODS = {", "METHODS = {" + line))
    contract = (ROOT / "tests/test_contract.py").read_text("utf-8")
    case = '"random-projection": ("table", "fit random-projection {data} --dim 8", ""),'
    Path("test_new.py").write_text(contract.replace("\nCASES = {", "\nCASES = {" + case))
    for helper in ("conftest", "samples", "tiny_models"):
        shutil.copy(ROOT / f"tests/{helper}.py", ".")
    command = [sys.executable, "-m", "pytest", "-q", "test_new.py", "-k", "random-projection"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "32 passed" in done.stdout, done.stdout[-3000:]
