"""Kernel PCA (Schölkopf et al. 1998) with a Gaussian kernel, by Nyström's method when large."""

from dataclasses import dataclass

import numpy as np

from veclearn import store
from veclearn.errors import OptionError, option, require_count, require_number
from veclearn.features.moments import Moments, survey
from veclearn.features.rows import Rows, filled
from veclearn.machine import require_memory
from veclearn.models.protocols import Variances
from veclearn.models.rows import pca_solvers
from veclearn.models.rows.base import fix_signs
from veclearn.models.rows.decoding import DecodingModel
from veclearn.run import Run

EXACT_ROWS = 2000
LANDMARKS = 1000
PREIMAGE_ROWS = 5000  # that the regression from codes to rows is fitted on
RIDGE = 1e-3


@dataclass(eq=False, repr=False)
class KernelPCA(DecodingModel):
    """Codes that follow curved structure: PCA on each row's similarities to landmark rows.

    The way back from a code, its pre-image, is a learned approximation.

    n_components: None is 32, as what separates nested shapes can lie past the first few.
    gamma: the kernel is exp(-gamma * distance**2), so a larger one sees finer structure. None
        takes it from the distances between rows; `gamma_` holds the value used.
    landmarks: None uses every row if there are at most 2,000, which is exact, and otherwise 1,000.
    """

    kind = "kernel-pca"
    _arrays = (
        "mean",
        "landmarks",
        "gamma",
        "kernel_mean",
        "projection",
        "explained_variance",
        "back_codes",
        "back_gamma",
        "back_weights",
    )
    _encodes_side_by_side = True

    n_components: int | None = None
    gamma: float | None = None
    landmarks: int | None = None

    def _check_options(self) -> None:
        require_count(n_components=self.n_components)
        require_count(2, landmarks=self.landmarks)
        require_number(gamma=self.gamma)

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray:
        usual = rows.n if rows.n <= EXACT_ROWS else max(LANDMARKS, 2 * (self.n_components or 0))
        m = min(rows.n, self.landmarks or usual)
        count = self.n_components or min(32, m)
        if count > m:
            raise OptionError(
                f"{option('n_components')} can be at most the {m} rows or landmarks, not {count}."
            )
        size = max(m, min(PREIMAGE_ROWS, 2**25 // rows.width))
        require_memory(
            48 * m * m + 24 * size * rows.width,
            f"Kernel PCA with {m:,} landmarks",
            f"Lower {option('landmarks')}.",
        )
        found = survey(rows, size, np.random.default_rng(seed or 0))
        self.mean_ = found.mean
        self.landmarks_ = filled(found.sample[:m], self.mean_)
        precise = self.landmarks_.astype(float)
        between = _squared_distances(precise, precise)
        self.gamma_ = np.array(self.gamma or _bandwidth(between, 0.15))
        kernel = np.exp(-self.gamma_ * between)
        variances, axes = (
            self._exact(kernel, count) if m == rows.n else self._nystrom(kernel, count, rows)
        )
        self.explained_variance_, self.projection_ = variances, axes
        codes = self.encode_rows(found.sample)
        signs = fix_signs(codes.T)
        self.projection_ = axes * signs
        self._learn_preimages(codes * signs, filled(found.sample, self.mean_))
        self.settings_ |= {
            "solver": "exact" if m == rows.n else "nystrom",
            "landmarks": m,
            "gamma": float(self.gamma_),
        }
        return found.sample

    def _exact(self, kernel: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        n, self.kernel_mean_ = len(kernel), kernel.mean(axis=0)
        centred = kernel - self.kernel_mean_ - self.kernel_mean_[:, None] + self.kernel_mean_.mean()
        variances, axes = pca_solvers.from_moments(Moments(n, self.kernel_mean_, centred), count)
        variances, axes = np.where(variances > 1e-14, variances, 0)[:count], axes[:count]
        lengths = np.sqrt(variances * (n - 1))
        axes = axes - axes.mean(axis=1, keepdims=True)
        return variances, axes.T * np.divide(1, lengths, out=np.zeros(count), where=lengths > 0)

    def _nystrom(self, kernel: np.ndarray, count: int, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """PCA of all the rows, in an orthonormal basis of the landmarks' span."""
        step = 2**22 // len(kernel)
        blocks = (
            values[i : i + step] for values in rows.chunks() for i in range(0, len(values), step)
        )
        moments = Moments.of(self._similarities(b).astype(float, copy=False) for b in blocks)
        values, vectors = np.linalg.eigh(kernel)
        kept = values > 1e-9 * values[-1]
        basis = vectors * np.where(kept, np.abs(values) + 1e-300, np.inf) ** -0.5
        variances, axes = pca_solvers.from_moments(
            Moments(moments.n, moments.mean, basis.T @ moments.scatter @ basis), count
        )
        self.kernel_mean_ = moments.mean
        return variances[:count], basis @ axes[:count].T

    def _similarities(self, values: np.ndarray) -> np.ndarray:
        return _kernel(filled(values, self.mean_), self.landmarks_, float(self.gamma_))

    def encode_rows(self, values: np.ndarray) -> np.ndarray:
        blocks = np.array_split(values, 1 + len(values) * len(self.landmarks_) // 2**22)
        return np.concatenate(
            [(self._similarities(b) - self.kernel_mean_) @ self.projection_ for b in blocks]
        )

    def _learn_preimages(self, codes: np.ndarray, centred: np.ndarray) -> None:
        """Ridge regression to the rows, from the codes and their similarities to a few codes."""
        self.back_codes_ = codes[:500]
        self.back_gamma_ = np.array(
            _bandwidth(_squared_distances(self.back_codes_, self.back_codes_), 0.3)
        )
        features = self._back_features(codes)
        gram = features.T @ features + RIDGE * np.eye(features.shape[1])
        self.back_weights_ = np.linalg.solve(gram, features.T @ centred)

    def _back_features(self, codes: np.ndarray) -> np.ndarray:
        near = _kernel(codes, self.back_codes_, float(self.back_gamma_))
        return np.column_stack([near, codes * np.sqrt(self.back_gamma_), np.ones(len(codes))])

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        blocks = np.array_split(codes.astype(float), 1 + len(codes) // 2**13)
        return (
            np.concatenate([self._back_features(b) @ self.back_weights_ for b in blocks])
            + self.mean_
        )

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self._try_out()

    def variances(self) -> Variances:
        self._require_fitted()
        return Variances(self.explained_variance_, None)


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """scikit-learn's would take float32 rows through float64, at twice the time."""
    distances = a @ (-2 * b.T)
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def _kernel(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    exponents = _squared_distances(a, b)
    exponents *= -gamma
    return np.exp(np.maximum(exponents, -80, out=exponents), out=exponents)  # denormals are slow


def _bandwidth(squared_distances: np.ndarray, share: float) -> float:
    """The gamma at which `share` of all pairs are within one kernel width.

    In many dimensions this is close to the usual median rule. In few it is narrower, as it must be
    to tell nested shapes apart.
    """
    pairs = squared_distances[:500, :500]
    apart = pairs[pairs > 1e-12 * pairs.max()]
    return float(1 / np.quantile(apart, share)) if len(apart) else 1.0
