"""The denoiser beside non-local means and, if it is installed, BM3D, at sigma 25.

The noise is neither clipped nor rounded, results are rounded to 8 bits, and PSNR is averaged over
the images.
"""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import measure
import numpy as np
import tifffile
from PIL import Image
from skimage.restoration import denoise_nl_means

import veclearn as vl

SIGMA = 25 / 255


def load(folder: Path) -> list[np.ndarray]:
    return [np.asarray(Image.open(path).convert("L")) for path in sorted(folder.glob("*.png"))]


def noisy(image: np.ndarray, seed: int = 0) -> np.ndarray:
    return (image / 255 + np.random.RandomState(seed).normal(0, SIGMA, image.shape)).astype(
        np.float32
    )


def show(
    name: str, denoise: Callable[[np.ndarray], np.ndarray], sets: list[list[np.ndarray]]
) -> None:
    """The time is for the first set."""
    denoise(noisy(sets[0][0]))
    cells = []
    for images in sets:
        seconds, results = zip(*(measure.timed(denoise, noisy(x)) for x in images), strict=True)
        errors = [
            np.mean((np.rint(np.clip(r, 0, 1) * 255) - x) ** 2)
            for r, x in zip(results, images, strict=True)
        ]
        cells += [f"{np.mean(10 * np.log10(255**2 / np.array(errors))):.2f}", f"{sum(seconds):.2f}"]
    measure.row(name, cells[0], cells[2] if len(sets) > 1 else "not run", cells[1])


def largest_image(model: Path, image: np.ndarray, folder: Path) -> None:
    """The whole command on 50 megapixels of float32."""
    tifffile.imwrite(folder / "in.tif", noisy(np.resize(image, (5800, 8700))))
    cost = measure.veclearn("denoise", model, folder / "in.tif", "-o", folder / "out.tif")
    print(f"\n50 megapixels: {cost.seconds:.0f} s, {cost.megabytes:.0f} MB")


def main() -> None:
    parser = measure.parser(
        __doc__,
        "a folder with mnist.npz and photos/{train400,set12,bsd68}",
        ["clean", "noisy", "peers", "digits", "memory"],
    )
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--keep", type=Path, help="a folder to save the models in")
    args = parser.parse_args()
    train, *sets = (load(args.data / "photos" / name) for name in ("train400", "set12", "bsd68"))
    with measure.workspace() as folder:
        if {"clean", "noisy", "peers"} & set(args.only):
            measure.heading("Method", "Set12 dB", "BSD68 dB", "Seconds for Set12")
        for name in (name for name in ("clean", "noisy") if name in args.only):
            images = (
                train if name == "clean" else [noisy(x, seed + 1) for seed, x in enumerate(train)]
            )
            model = vl.Denoiser(
                "gaussian:25" if name == "clean" else None,
                args.minutes,
                n_jobs=args.threads,
                random_state=0,
            )
            seconds, _ = measure.timed(model.fit, images)
            model.save((args.keep or folder) / f"{name}.safetensors")
            show(
                f"veclearn, {name} images, {seconds:.0f} s, {model.steps_:,} steps",
                model.denoise,
                sets,
            )
        if "peers" in args.only:
            show(
                "non-local means",
                lambda x: denoise_nl_means(x, 5, 6, 0.8 * SIGMA, sigma=SIGMA),
                sets,
            )
            if find_spec("bm3d"):
                import bm3d

                show("BM3D", lambda x: bm3d.bm3d(x, SIGMA), sets[:1])
        if "memory" in args.only:
            largest_image((args.keep or folder) / "clean.safetensors", sets[0][0], folder)
        if "digits" in args.only:
            digits = np.load(args.data / "mnist.npz")
            model = vl.Denoiser("multiplicative", 4.5, n_jobs=args.threads, random_state=0)
            seconds, _ = measure.timed(model.fit, digits["x_train"])
            model.save((args.keep or folder) / "digits.safetensors")
            error = vl.evaluate_denoiser(model, digits["x_test"])["mse"]
            print(
                "\nTest digits with fresh multiplicative noise: "
                f"MSE {error:.4f} after {seconds:.0f} s"
            )


if __name__ == "__main__":
    main()
