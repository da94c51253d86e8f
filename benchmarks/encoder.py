"""The encoder beside sentence-transformers, SetFit, fastembed, model2vec and transformers.

Accuracy is from five labels a class, on all the other items. Beyond the `dev` extra this needs
`pip install setfit fastembed "model2vec[distill]"`.
"""

import io
import lzma
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import measure
import numpy as np
import polars as pl
from few_labels import accuracy, draws, masked
from PIL import Image
from sklearn.linear_model import LogisticRegression

import veclearn as vl
from veclearn.data.reading import Reading
from veclearn.models.encoder import choice
from veclearn.neighbours import unit
from veclearn.progress import silent
from veclearn.tasks.items import Items, items_of
from veclearn.tasks.labels.labelling import Labelling
from veclearn.tasks.labels.pool import Pool

TEXT_SETS = ("banking", "stack", "agnews", "thucnews")
EACH = 5


class Labelled(NamedTuple):
    items: list[Any]
    labels: np.ndarray

    def part(self, rows: Sequence[int] | np.ndarray) -> "Labelled":
        return numbered([self.items[row] for row in rows], self.labels[rows])


def numbered(items: list[Any], labels: Any) -> Labelled:
    return Labelled(items, np.unique(labels, return_inverse=True)[1])


@cache
def text_set(data: Path, name: str) -> Labelled:
    table = pl.read_csv(io.BytesIO(lzma.decompress((data / f"texts/{name}.csv.xz").read_bytes())))
    return numbered(table["text"].to_list(), table["label"])


def image_sets(cifar: Path | None, steel: Path | None) -> dict[str, Labelled]:
    sets = {}
    if cifar:
        paths = sorted(cifar.glob("*/*"))[::5]
        sets["CIFAR-10"] = numbered(paths, [path.parent.name for path in paths])
    if steel:
        paths = sorted(steel.iterdir())[::2]
        sets["steel"] = numbered(paths, [path.stem.rpartition("_")[0] for path in paths])
    return sets


def folder_of(default: str) -> str:
    return str(choice.find_folder(default, print).path)


def default_for(name: str) -> str:
    return choice.MULTILINGUAL if name == "thucnews" else choice.ENGLISH


def classified(items: Items, labels: np.ndarray, known: np.ndarray) -> float:
    """An item without a usable code counts as wrong."""
    taught = [None if label < 0 else label for label in masked(labels, known)]
    return accuracy(Labelling.of(Pool.of(items), taught, silent).labels, labels, known)


def spread(codes: np.ndarray, labels: np.ndarray, known: np.ndarray) -> float:
    found = vl.FewLabelClassifier(cv=0).fit(codes, masked(labels, known)).transduction_
    return accuracy(found, labels, known)


def regressed(codes: np.ndarray, labels: np.ndarray, known: np.ndarray) -> float:
    model = LogisticRegression(C=100, max_iter=1000).fit(codes[known], labels[known])
    return accuracy(model.predict(codes), labels, known)


def stages(data: Labelled, **options: Any) -> np.ndarray:
    """Mean accuracies: the pretrained model with two classifiers, adapted, and `classify`."""
    items = items_of(vl.Encoder(**options).fit(data.items), data.items, Reading())
    before = items.pretrained.astype(np.float32)
    results = [
        [
            regressed(before, data.labels, known),
            spread(before, data.labels, known),
            spread(items.codes, data.labels, known),
            classified(items, data.labels, known),
        ]
        for known in draws(data.labels, EACH)
    ]
    return np.mean(results, axis=0)


STAGES = ("Pretrained, logistic regression", "Pretrained, labels spread", "Adapted", "`classify`")


def few_labels(sets: dict[str, Labelled]) -> None:
    measure.heading("Data", *STAGES)
    for name, data in sets.items():
        measure.row(name, *stages(data))


def few_items(sets: dict[str, Labelled]) -> None:
    """Samples of a few classes, so that each has more items than labels."""
    sizes = {50: 8, 200: 4}  # and how many samples
    measure.heading("Data", *(f"{size} items: pretrained, `classify`" for size in sizes))
    for name, data in sets.items():
        cells = []
        for size, samples in sizes.items():
            results = []
            for rng in map(np.random.default_rng, range(samples if name in TEXT_SETS else 2)):
                classes = rng.permutation(data.labels.max() + 1)[:4]
                members = [rng.permutation(np.flatnonzero(data.labels == c)) for c in classes]
                rows = np.concatenate([own[: size // 4 + 1] for own in members])
                results.append(stages(data.part(rows)))
            cells.append("{1:.3f}, {3:.3f}".format(*np.mean(results, axis=0)))
        measure.row(name, *cells)


def setfit(data: Path, n_draws: int, folder: Path) -> None:
    """Both are timed from the texts and labels in memory to a label for every text."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    def theirs(name: str, texts: list[str], labels: np.ndarray, known: np.ndarray) -> float:
        model = SetFitModel.from_pretrained(folder_of(default_for(name)))
        taught = Dataset.from_dict({"text": [texts[i] for i in known], "label": labels[known]})
        options = TrainingArguments(
            str(folder),
            num_iterations=20,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model=model, args=options, train_dataset=taught).train()
        return accuracy(np.asarray(model.predict(texts)), labels, known)

    def ours(name: str, texts: list[str], labels: np.ndarray, known: np.ndarray) -> float:
        return classified(items_of(vl.Encoder().fit(texts), texts, Reading()), labels, known)

    rows = []
    for name in TEXT_SETS:
        texts, labels = text_set(data, name)
        results = [
            [
                *measure.timed(theirs, name, texts, labels, known),
                *measure.timed(ours, name, texts, labels, known),
            ]
            for known in draws(labels, EACH)[:n_draws]
        ]
        rows.append([name, *np.mean(results, axis=0)])
    measure.heading("Data", "SetFit: seconds", "Accuracy", "veclearn: seconds", "Accuracy")
    for row in rows:
        measure.row(*row)


def rate(encode: Callable[[list[Any]], Any], items: list[Any]) -> tuple[float, np.ndarray]:
    """Items a second, as the better of two runs after a short one, and the codes."""
    encode(items[:8])
    runs = [measure.timed(encode, items) for _ in range(2)]
    return len(items) / min(seconds for seconds, _ in runs), unit(np.array(runs[0][1], np.float32))


def compare(name: str, tools: dict[str, Callable[[list[Any]], Any]], items: list[Any]) -> None:
    """The first tool is the reference."""
    reference = None
    for tool, encode in tools.items():
        speed, codes = rate(encode, items)
        reference = reference or (speed, codes)
        cosines = np.sum(codes * reference[1], axis=1) if "adapted" not in tool else None
        agreement = "" if cosines is None else f"{cosines.mean():.3f}, {cosines.min():.3f}"
        measure.row(name, tool, f"{speed:,.1f}", f"{speed / reference[0]:.1f}", agreement)


def fastembed_encoder() -> Callable[[list[str]], Any]:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"  # the same weights, as float32 ONNX
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    model = TextEmbedding(name)
    return lambda texts: list(model.embed(texts))


def speed(data: Path, images: dict[str, Labelled], device: str, count: int) -> None:
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer

    measure.heading("Data", "Tool", "Items a second", "Speed-up", "Cosine: mean, least")
    for name in ("banking", "thucnews"):
        texts = text_set(data, name).items[:count]
        model = vl.Encoder(device=device).fit(texts)
        peer = SentenceTransformer(folder_of(default_for(name)), device=device)
        tools = {"sentence-transformers": peer.encode}
        if device != "cpu":
            halved = SentenceTransformer(folder_of(default_for(name)), device=device).half()
            tools["the same in float16, batches of 512"] = partial(halved.encode, batch_size=512)
        elif name == "banking":
            tools["fastembed"] = fastembed_encoder()
        tools |= {"veclearn": model.pretrained().transform, "veclearn, adapted": model.transform}
        compare(name, tools, texts)
    folder = folder_of(choice.IMAGES)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder).to(device).eval()

    def theirs(paths: list[Path]) -> np.ndarray:
        codes = []
        for start in range(0, len(paths), 16):
            batch = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
            with torch.no_grad():
                outputs = network(**processor(batch, return_tensors="pt").to(device))
            codes.append(outputs.pooler_output.cpu().numpy())
        return np.concatenate(codes)

    for name, (paths, _) in images.items():
        paths = paths[:: len(paths) * (100 if device == "cpu" else 1) // count + 1]
        model = vl.Encoder(device=device).fit(paths[:2])
        compare(name, {"transformers": theirs, "veclearn": model.transform}, paths)


def static(data: Path) -> None:
    """Fitted on half of the texts; timed on the other half, and scored there by `classify`."""
    from model2vec.distill import distill
    from sentence_transformers import SentenceTransformer

    measure.heading(
        "Data",
        "Teacher",
        "`--static`",
        "model2vec",
        "Texts a second: sentence-transformers",
        "`--static`",
        "model2vec",
    )
    peers = cache(lambda default: distill(folder_of(default), pca_dims=256))
    for name in TEXT_SETS:
        whole = text_set(data, name)
        half = len(whole.items) // 2
        seen, (unseen, labels) = whole.items[:half], whole.part(np.arange(half, 2 * half))
        teacher, student = (vl.Encoder(static=s).fit(seen) for s in (False, True))
        ours = [items_of(model, unseen, Reading()) for model in (teacher, student)]
        peer = peers(default_for(name))
        peer_speed, peer_codes = rate(peer.encode, unseen)
        theirs = replace(ours[0], codes=peer_codes)
        scores = [
            [classified(items, labels, known) for items in (*ours, theirs)]
            for known in draws(labels, EACH)
        ]
        usual = SentenceTransformer(folder_of(default_for(name)), device="cpu")
        speeds = (
            rate(usual.encode, unseen[:1000])[0],
            rate(student.transform, unseen)[0],
            peer_speed,
        )
        measure.row(name, *np.mean(scores, axis=0), *(f"{value:,.0f}" for value in speeds))


def scale(data: Path, folder: Path) -> None:
    """Whole commands. Each copy of a text has another first word, so that none is a repeat."""
    texts = text_set(data, "banking").items
    greetings = ["", "hi", "hello", "hey", "so", "well", "please", "help", "ok", "now"]
    measure.heading("Texts", "`fit encoder`: seconds", "Peak MB")
    for copies in (1, 10):
        lines = [f"{word} {text}" for word in greetings[:copies] for text in texts]
        pl.DataFrame({"text": lines}).write_csv(folder / "texts.csv")
        cost = measure.veclearn("fit", "encoder", folder / "texts.csv", "-o", folder / "model")
        measure.row(f"{len(lines):,}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}")


def main() -> None:
    parts = ["speed", "scale", "labels", "small", "static", "setfit"]
    parser = measure.parser(__doc__, "a folder with texts/", parts)
    parser.add_argument("--cifar", type=Path, help="CIFAR-10's test images, in a folder a class")
    parser.add_argument("--steel", type=Path, help="the NEU steel images, named by their class")
    parser.add_argument("--setfit-draws", type=int, default=1, help="each takes 20 minutes")
    parser.add_argument("--timed-texts", type=int, default=4000)
    parser.add_argument("--device", default="cpu", help="for the part `speed`")
    arguments = parser.parse_args()
    images = image_sets(arguments.cifar, arguments.steel)
    sets = {name: text_set(arguments.data, name) for name in TEXT_SETS} | images
    with measure.workspace() as folder:
        jobs = {
            "speed": lambda: speed(arguments.data, images, arguments.device, arguments.timed_texts),
            "scale": lambda: scale(arguments.data, folder),
            "labels": lambda: few_labels(sets),
            "small": lambda: few_items(sets),
            "static": lambda: static(arguments.data),
            "setfit": lambda: setfit(arguments.data, arguments.setfit_draws, folder),
        }
        for part in arguments.only:
            jobs[part]()


if __name__ == "__main__":
    main()
