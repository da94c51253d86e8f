"""The inputs of `wide.py`: made up here, or from what scikit-learn, scikit-image and gensim hold.

No method or constant of veclearn was chosen on them.
"""

import string
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import skimage.data
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from PIL import Image
from sklearn.datasets import load_digits

CLASSES, LABELS_EACH = 8, 5
COPIED = 0.02  # the share of items that are near copies of others
PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry", "retina")


@dataclass(frozen=True)
class Size:
    rows: int
    words: int
    vectors: int
    questions: int
    messages: int
    photos: int
    digits: int
    noisy_photos: int


SIZES = {
    "small": Size(500, 50_000, 5000, 1000, 200, 60, 500, 1),
    "large": Size(100_000, 2_000_000, 200_000, 8000, 3000, 2000, 20_000, 6),
}


def write_inputs(size: Size, folder: Path) -> None:
    rng = np.random.default_rng(0)
    _write_table(size.rows, folder, rng)
    _write_text(size.words, folder, rng)
    _write_vectors(size.vectors, size.questions, folder, rng)
    _write_messages(size.messages, folder, rng)
    _write_photos(size.photos, folder / "photos", rng)
    _write_digits(size.digits, folder, rng)
    _write_noisy_photos(size.noisy_photos, folder / "noisy", rng)


def _write_table(n: int, folder: Path, rng: np.random.Generator) -> None:
    """14 related numbers, some skewed, and 2 categories. 2% of the cells are empty."""
    classes = rng.integers(CLASSES, size=n)
    causes = 1.5 * rng.normal(size=(CLASSES, 6))[classes] + rng.normal(size=(n, 6))
    numbers = causes @ rng.normal(size=(6, 14)) + rng.normal(size=(n, 14))
    numbers[:, :3] = 100 * np.exp(numbers[:, :3] / 6)
    table = pl.DataFrame(numbers.round(2), [f"x{j}" for j in range(14)]).with_columns(
        region=np.array(["north", "east", "south", "west"])[causes[:, :4].argmax(axis=1)],
        plan=np.where(causes[:, 4] + rng.normal(size=n) > 0, "paid", "free"),
    )
    table = pl.DataFrame([column.set(pl.Series(rng.random(n) < 0.02), None) for column in table])
    rows = _with_copies(n, rng)
    table[rows].write_csv(folder / "table.csv")
    classes = classes[rows]
    known = np.concatenate([np.flatnonzero(classes == c)[:LABELS_EACH] for c in range(CLASSES)])
    labels = {"item": known, "label": [f"class {c}" for c in classes[known]]}
    pl.DataFrame(labels).write_csv(folder / "labels.csv")


def _with_copies(n: int, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(n) < COPIED, rng.integers(n, size=n), np.arange(n))


def _made_up_words(n: int, rng: np.random.Generator) -> list[str]:
    letters = rng.choice(list(string.ascii_lowercase), (2 * n, 10))
    words = ("".join(own[: 3 + number % 8]) for number, own in enumerate(letters))
    return list(dict.fromkeys(words))[:n]


def _write_text(n: int, folder: Path, rng: np.random.Generator) -> None:
    """Lines of 20 words by Zipf's law. Half of a line's words are of its topic."""
    words, lines = np.array(_made_up_words(n // 20, rng), object), n // 20
    ranks = np.exp(rng.uniform(0, np.log(len(words)), (lines, 20))).astype(int) - 1
    shifts = 50 * rng.integers(40, size=(lines, 1)) * (rng.random((lines, 20)) < 0.5)
    drawn = words[(ranks + shifts) % len(words)][_with_copies(lines, rng)]
    (folder / "text.txt").write_text("".join(" ".join(line) + "\n" for line in drawn))


def _write_vectors(n: int, n_questions: int, folder: Path, rng: np.random.Generator) -> None:
    """Random vectors of 100 numbers, the first of them for the words of the analogy questions."""
    lines = Path(datapath("questions-words.txt")).read_text().lower().splitlines()
    questions = rng.permutation([line for line in lines if line[0] != ":"])[:n_questions]
    (folder / "questions.txt").write_text("\n".join([": all", *questions, ""]))
    asked = ["man", "king", "woman", *" ".join(questions).split()]
    vectors = KeyedVectors(100)
    words = list(dict.fromkeys(asked + _made_up_words(n, rng)))[:n]
    vectors.add_vectors(words, rng.standard_normal((n, 100), np.float32))
    vectors.save_word2vec_format(str(folder / "vectors.bin"), binary=True)


def _write_messages(n: int, folder: Path, rng: np.random.Generator) -> None:
    """Stretches of 6 to 24 words from the news items of Lee et al. 2005."""
    words = Path(datapath("lee_background.cor")).read_text().split()
    places = zip(rng.integers(len(words) - 24, size=n), rng.integers(6, 25, n), strict=True)
    texts = [" ".join(words[start : start + length]) for start, length in places]
    pl.DataFrame({"text": texts}).write_csv(folder / "messages.csv")


def _write_photos(n: int, folder: Path, rng: np.random.Generator) -> None:
    """Crops as JPEG files of 160 x 120. A copy has another quality."""
    folder.mkdir()
    photos = [Image.fromarray(getattr(skimage.data, name)()) for name in PHOTOS]
    for number, seed in enumerate(_with_copies(n, rng)):
        own = np.random.default_rng(seed)
        photo = photos[seed % len(photos)].rotate(own.uniform(-180, 180))
        left, top = own.uniform(0.1, 0.6, 2) * photo.size
        crop = photo.resize((160, 120), box=(left, top, left + 120, top + 90))
        crop.save(folder / f"{number:04}.jpg", quality=int(rng.integers(60, 95)))


def _write_digits(n: int, folder: Path, rng: np.random.Generator) -> None:
    """scikit-learn's digits, enlarged to 28 x 28 and turned a little."""
    digits = (15 * load_digits().images).astype(np.uint8)
    images = [
        Image.fromarray(digit).resize((28, 28)).rotate(rng.normal(0, 10), Image.Resampling.BILINEAR)
        for digit in rng.choice(digits, n)
    ]
    np.save(folder / "digits.npy", np.array(images))


def _write_noisy_photos(n: int, folder: Path, rng: np.random.Generator) -> None:
    folder.mkdir()
    for name in PHOTOS[:n]:
        clean = Image.fromarray(getattr(skimage.data, name)()).convert("L").resize((512, 512))
        noisy = rng.normal(np.array(clean), 20).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(folder / f"{name}.png")
