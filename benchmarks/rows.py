"""The autoencoder, PCA and kernel PCA beside their peers."""

import time
from pathlib import Path

import measure
import numpy as np
import textbook
import torch
from sklearn import datasets, decomposition
from sklearn.neighbors import KNeighborsClassifier

import veclearn as vl


def nearest_accuracy(
    train: np.ndarray, labels: np.ndarray, test: np.ndarray, answers: np.ndarray
) -> float:
    return KNeighborsClassifier(1).fit(train, labels).score(test, answers)


def flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1) / np.float32(255)


def autoencoders(mnist: dict[str, np.ndarray], keep: Path) -> None:
    x, y, test, answers = (mnist[name] for name in ("x_train", "y_train", "x_test", "y_test"))
    measure.heading("MNIST", "Seconds", "Test MSE", "1-NN accuracy")
    seconds, (encoder, decoder) = measure.timed(textbook.autoencoder, flat(x))
    codes, test_codes = (encoder(torch.from_numpy(flat(images))) for images in (x, test))
    error = np.mean((decoder(test_codes).numpy() - flat(test)) ** 2)
    measure.row(
        "textbook, 2 dimensions",
        f"{seconds:.0f}",
        f"{error:.4f}",
        nearest_accuracy(codes, y, test_codes, answers),
    )
    for dim in (2, 32):
        seconds, model = measure.timed(vl.Autoencoder(dim, random_state=0).fit, x)
        model.save(keep / f"mnist-{dim}.safetensors")
        accuracy = nearest_accuracy(model.transform(x), y, model.transform(test), answers)
        measure.row(
            f"veclearn, {dim} dimensions", f"{seconds:.0f}", f"{-model.score(test):.4f}", accuracy
        )


def small_tables(data: Path) -> None:
    measure.heading("MSE at 2 dimensions", "PCA", "Autoencoder")
    for name, table in {
        "iris": datasets.load_iris().data,
        "wine": datasets.load_wine().data,
        "penguins": data / "penguins.csv",
    }.items():
        measure.row(
            name,
            *(
                -method(2, scale=True).fit(table).score(table)
                for method in (vl.PCA, vl.Autoencoder)
            ),
        )


def falling_spectrum(rows: int, width: int, dtype: type) -> np.ndarray:
    rng, rank = np.random.default_rng(0), min(rows, width, 200)
    scores = (
        rng.standard_normal((rows, rank), np.float32) / np.arange(1, rank + 1, dtype="f") ** 0.7
    )
    mixed = scores @ rng.standard_normal((rank, width), np.float32)
    return (mixed + rng.random((rows, width), np.float32)).astype(dtype)


def pca(mnist: dict[str, np.ndarray]) -> None:
    """The best of three, in turns. A pause lets the last run's BLAS threads stop spinning."""
    pixels = mnist["x_train"].reshape(len(mnist["x_train"]), -1)
    inputs = {
        "MNIST to 50, float32": (lambda: flat(pixels), 50),
        "MNIST to 50, float64": (lambda: pixels / 255, 50),
        "MNIST to 50, uint8": (lambda: pixels, 50),
        "1,000,000 x 10 to 3": (lambda: falling_spectrum(10**6, 10, np.float32), 3),
        "3,000 x 2,000 to 20": (lambda: falling_spectrum(3000, 2000, np.float32), 20),
        "400 x 4,096 to 50": (lambda: falling_spectrum(400, 4096, np.float32), 50),
    }
    measure.heading("PCA", "fit", "scikit-learn's", "fit_transform", "scikit-learn's")
    for name, (make, dim) in inputs.items():
        x, models = make(), (vl.PCA(dim), decomposition.PCA(dim))
        jobs = [getattr(model, verb) for verb in ("fit", "fit_transform") for model in models]
        seconds = np.empty((3, len(jobs)))
        for turn, job in np.ndindex(seconds.shape):
            time.sleep(0.1)
            seconds[turn, job] = measure.timed(jobs[job], x)[0]
        ours, theirs = (model.explained_variance_ratio_.sum() for model in models)
        assert ours > theirs - 1e-4
        measure.row(name, *(f"{best:.3f}" for best in seconds.min(axis=0)))


def kernel_pca(mnist: dict[str, np.ndarray], folder: Path) -> None:
    x, y, test = flat(mnist["x_train"][:20_000]), mnist["y_train"][:20_000], flat(mnist["x_test"])
    measure.heading("Kernel PCA of 20,000 digits to 32", "Seconds", "1-NN accuracy")
    ours = vl.KernelPCA(32)
    seconds, codes = measure.timed(ours.fit_transform, x)
    measure.row(
        "veclearn",
        f"{seconds:.1f}",
        nearest_accuracy(codes, y, ours.transform(test), mnist["y_test"]),
    )
    # Its default solver takes many minutes here, so it gets its fastest.
    theirs = decomposition.KernelPCA(
        32, kernel="rbf", gamma=float(ours.gamma_), eigen_solver="randomized"
    )
    seconds, codes = measure.timed(theirs.fit_transform, x)
    measure.row(
        "scikit-learn, randomized",
        f"{seconds:.1f}",
        nearest_accuracy(codes, y, theirs.transform(test), mnist["y_test"]),
    )
    np.save(folder / "million.npy", np.random.default_rng(0).normal(size=(1_000_000, 50)))
    cost = measure.veclearn("fit", "kernel-pca", folder / "million.npy", "-o", folder / "m")
    print(f"\nA million rows of 50 columns: {cost.seconds:.0f} s, {cost.megabytes:.0f} MB")


def main() -> None:
    parts = ["autoencoder", "tables", "pca", "kernel-pca"]
    parser = measure.parser(__doc__, "a folder with mnist.npz and penguins.csv", parts)
    parser.add_argument("--keep", type=Path, help="a folder to save the MNIST models in")
    args = parser.parse_args()
    mnist = dict(np.load(args.data / "mnist.npz"))
    with measure.workspace() as folder:
        runs = {
            "autoencoder": lambda: autoencoders(mnist, args.keep or folder),
            "tables": lambda: small_tables(args.data),
            "pca": lambda: pca(mnist),
            "kernel-pca": lambda: kernel_pca(mnist, folder),
        }
        for part in args.only:
            runs[part]()


if __name__ == "__main__":
    main()
