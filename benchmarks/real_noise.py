"""The denoiser on real cameras and microscopes, from each set's noisy images alone.

Beside it are the Gaussian blur and, if it is installed, BM3D, each at the strength that scores best
against an image's clean version, which a user would not have. Their results are not rounded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import measure
import numpy as np
from PIL import Image
from scipy import ndimage

import veclearn as vl


@dataclass(frozen=True)
class Set:
    pattern: str  # of the noisy files
    to_clean: dict[str, str]  # what to replace in a path
    step: int = 1

    def pairs(self, folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
        found = []
        for path in sorted(folder.glob(self.pattern))[:: self.step]:
            clean = str(path.relative_to(folder))
            for old, new in self.to_clean.items():
                clean = clean.replace(old, new)
            found.append((np.asarray(Image.open(path)), np.asarray(Image.open(folder / clean))))
        return found


SETS = {
    "cc": Set("MCWNNM-ICCV2017/Real_ccnoise*/*_real.png", {"_real.": "_mean."}),
    "canon": Set("PolyU*/CroppedImages/Canon*_real.JPG", {"_real.": "_mean."}, 6),
    "nikon-sony": Set("PolyU*/CroppedImages/[NS]*_real.JPG", {"_real.": "_mean."}, 5),
    "confocal": Set("Noise2Fast/Confocal_gaussianpoisson/*.tif", {"_gaussianpoisson": ""}),
    "wide-field": Set("FM2S/data/FMD_testset/raw/WideField*", {"raw": "gt"}, 2),
    "two-photon": Set("FM2S/data/FMD_testset/raw/TwoPhoton*", {"raw": "gt"}, 2),
}


def psnr(image: np.ndarray, clean: np.ndarray) -> float:
    return float(10 * np.log10(255**2 / np.mean((image.astype(float).clip(0, 255) - clean) ** 2)))


def best(score: Callable[[float], float], start: float, ratio: float) -> float:
    """The top of a score that has one peak, by steps of a ratio."""
    at = cache(lambda step: score(start * ratio**step))
    step, direction = 0, 1 if at(1) > at(0) else -1
    while at(step + direction) > at(step):
        step += direction
    return at(step)


def best_blur(noisy: np.ndarray, clean: np.ndarray) -> float:
    def score(width: float) -> float:
        return psnr(ndimage.gaussian_filter(noisy.astype(float), width, axes=(0, 1)), clean)

    return best(score, 1, 1.05)


def best_bm3d(noisy: np.ndarray, clean: np.ndarray) -> float:
    import bm3d

    method = bm3d.bm3d_rgb if noisy.ndim == 3 else bm3d.bm3d
    error = np.std(noisy.astype(float) - clean) / 255
    return best(lambda sigma: psnr(255 * method(noisy / 255, sigma), clean), 2 * error, 1.3)


def mean(score: Callable[[np.ndarray, np.ndarray], float], pairs: list) -> str:
    return f"{np.mean([score(*pair) for pair in pairs]):.2f}"


def main() -> None:
    parser = measure.parser(__doc__, "a folder of the sets' repositories", list(SETS))
    parser.add_argument("--minutes", type=float)
    args = parser.parse_args()
    measure.heading("Set", "Noisy dB", "Best blur", "Best BM3D", "veclearn", "Seconds")
    for name in args.only:
        pairs = SETS[name].pairs(args.data)
        model = vl.Denoiser(minutes=args.minutes, n_jobs=args.threads, random_state=0)
        seconds, _ = measure.timed(model.fit, [noisy for noisy, _ in pairs])
        ours = mean(psnr, [(model.denoise(noisy), clean) for noisy, clean in pairs])
        peer = mean(best_bm3d, pairs) if find_spec("bm3d") else "not run"
        measure.row(name, mean(psnr, pairs), mean(best_blur, pairs), peer, ours, f"{seconds:.0f}")


if __name__ == "__main__":
    main()
