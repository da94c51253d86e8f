"""`cluster` beside BERTopic's recipe, and its time and memory on many items.

Both sides are whole commands, from a table of texts to groups. Beyond the `dev` extra the peer
needs `pip install umap-learn hdbscan`.
"""

import lzma
from pathlib import Path

import measure
import numpy as np
import polars as pl
from sklearn.metrics import normalized_mutual_info_score

from veclearn.models.encoder import choice

TEXT_SETS = ("banking", "stack", "agnews")
BLOBS, WIDTH = 150, 384

# BERTopic's defaults. Its outliers take the topic of the nearest item, as all of ours have one.
PEER = """
import sys
import hdbscan, numpy as np, polars as pl, umap
from sentence_transformers import SentenceTransformer
from sklearn.neighbors import KNeighborsClassifier
model, table, output = sys.argv[1:]
codes = SentenceTransformer(model, device="cpu").encode(pl.read_csv(table)["text"].to_list())
places = umap.UMAP(15, 5, metric="cosine", min_dist=0.0).fit_transform(codes)
found = hdbscan.HDBSCAN(10).fit_predict(places)
if (noise := found < 0).any():
    nearest = KNeighborsClassifier(1).fit(places[~noise], found[~noise])
    found[noise] = nearest.predict(places[noise])
pl.DataFrame({"cluster": found}).write_csv(output)
"""


def scored(truth: np.ndarray, output: Path) -> tuple[float, int]:
    """The normalised mutual information, and the number of groups."""
    found = pl.read_csv(output)["cluster"]
    return normalized_mutual_info_score(truth, found.fill_null(-1)), found.drop_nulls().n_unique()


def texts(data: Path, folder: Path, most: int | None) -> None:
    minilm = choice.find_folder(choice.ENGLISH, print).path
    table, model, output = folder / "texts.csv", folder / "model", folder / "groups.csv"
    index = folder / "index"
    measure.heading(
        *("Texts", "Classes", "Our NMI", "Groups", "fit, s", "cluster, s", "cluster INDEX, s"),
        *("Peer's NMI", "Groups", "Seconds"),
    )
    scores = []
    for name in TEXT_SETS:
        whole = pl.read_csv(lzma.decompress((data / f"texts/{name}.csv.xz").read_bytes()))
        whole = whole.sample(min(most, len(whole)), seed=0) if most else whole
        whole.select("text").write_csv(table)
        truth = whole["label"].to_numpy()
        fit = measure.veclearn("fit", "encoder", table, "--text-column", "text", "-o", model)
        ours = measure.veclearn("cluster", model, table, "-o", output, "--overwrite")
        our_score, our_count = scored(truth, output)
        index.unlink(missing_ok=True)
        measure.veclearn("index", model, table, "-o", index)
        indexed = measure.veclearn("cluster", index, "-o", output, "--overwrite")
        peer = measure.python(PEER, minilm, table, output)
        peer_score, peer_count = scored(truth, output)
        scores.append((our_score, peer_score))
        seconds = (f"{cost.seconds:.1f}" for cost in (fit, ours, indexed))
        measure.row(
            *(name, len(set(truth)), our_score, our_count, *seconds),
            *(peer_score, peer_count, f"{peer.seconds:.1f}"),
        )
    our_mean, peer_mean = np.mean(scores, axis=0)
    measure.row("mean", "", our_mean, "", "", "", "", peer_mean, "", "")


def write_blobs(path: Path, n: int) -> np.ndarray:
    """Groups of unequal sizes. Returns each item's."""
    rng = np.random.default_rng(0)
    centres, shares = rng.normal(0, 0.5, (BLOBS, WIDTH)), np.geomspace(1, 10, BLOBS)
    truth = rng.choice(BLOBS, n, p=shares / shares.sum())
    codes = np.lib.format.open_memmap(path, "w+", np.float32, (n, WIDTH))
    for start in range(0, n, 2**14):
        own = centres[truth[start : start + 2**14]]
        codes[start : start + 2**14] = own + rng.standard_normal(own.shape, np.float32)
    codes.flush()
    return truth


def scale(folder: Path, most: int) -> None:
    codes, output = folder / "codes.npy", folder / "groups.csv"
    measure.heading(f"Codes of {WIDTH} numbers, in {BLOBS} groups", "NMI", "Groups", "s", "MB")
    for n in (most // 10, most):
        truth = write_blobs(codes, n)
        cost = measure.veclearn("cluster", codes, "-o", output, "--overwrite")
        measure.row(f"{n:,}", *scored(truth, output), f"{cost.seconds:.1f}", round(cost.megabytes))


def main() -> None:
    parser = measure.parser(__doc__, "a folder with texts/*.csv.xz", ["texts", "scale"])
    parser.add_argument("--most", type=int, help="items of each set, for a quick try")
    args = parser.parse_args()
    with measure.workspace() as folder:
        if "texts" in args.only:
            texts(args.data, folder, args.most)
        if "scale" in args.only:
            scale(folder, args.most or 1_000_000)


if __name__ == "__main__":
    main()
