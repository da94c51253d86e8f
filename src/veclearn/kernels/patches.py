"""Matching patterns to every patch of an image, and pooling the matches while they are in cache."""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.simd import AVX512, LANES, get, if_above, load, splat, store
from veclearn.machine import Threads

# Matched at once: eight registers of sums keep a core's multipliers busy, and leave it some others.
_MOST_PLACES = 4
_PLACES, _PATTERNS = _MOST_PLACES if AVX512 else 2, 2 * LANES


def pooled_matches(
    images: np.ndarray,
    gains: np.ndarray,
    patterns: np.ndarray,
    biases: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    stride: list[int],
    n_threads: int,
) -> np.ndarray:
    """(n, cells, patterns): weighted sums of `max(gain * match + bias, 0)` over the places.

    `images` and `patterns` have their channels last, and `gains` is (n, rows, columns) of places.
    `down` and `across` are the cells' weights of those rows and columns.
    """
    (n, _, width, channels), (count, side, *_) = images.shape, patterns.shape
    pixels = np.arange(images[0].size).reshape(images.shape[1:])
    taps = pixels[:side, :side].ravel()
    steps = stride[0] * width * channels, stride[1] * channels
    spare = -count % _PATTERNS
    blocks = np.pad(patterns.reshape(count, -1), [(0, spare), (0, 0)])
    blocks = blocks.reshape(-1, _PATTERNS, len(taps)).transpose(0, 2, 1)
    arrays = images.reshape(n, -1), gains, blocks, np.pad(biases, (0, spare)), down, across
    images, gains, blocks, biases, down, across = map(np.ascontiguousarray, arrays)
    pooled = np.zeros((n, len(down) * len(across), count + spare), np.float32)

    def work(thread: int) -> None:
        scratch = np.empty((gains.shape[2] + _MOST_PLACES, _PATTERNS), np.float32)
        own = slice(n * thread // n_threads, n * (thread + 1) // n_threads)
        fixed = taps, steps, blocks, biases, down, across
        _pool(images[own], gains[own], *fixed, scratch, pooled[own])

    with Threads(n_threads) as threads:
        threads.each(work, n_threads)
    return pooled[:, :, :count]


@kernel
def _pool(
    images: np.ndarray,
    gains: np.ndarray,
    taps: np.ndarray,
    steps: tuple[int, int],
    blocks: np.ndarray,
    biases: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    scratch: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """`taps` are the offsets of a patch's values, and `blocks` is (blocks, taps, patterns)."""
    for image in range(len(images)):
        for block in range(len(blocks)):
            first = block * _PATTERNS
            for row in range(gains.shape[1]):
                pixels = images[image, row * steps[0] :]
                _match_row(pixels, taps, steps[1], gains.shape[2], blocks[block], scratch)
                _keep_strong(scratch, gains[image, row], biases[first:])
                _add_row(scratch, across, down[:, row], pooled[image], first)


@inline
def _match_row(
    pixels: np.ndarray,
    taps: np.ndarray,
    step: int,
    columns: int,
    block: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Past the row's end, its last place is matched again."""
    for column in range(0, columns, _PLACES):
        a = pixels[column * step :]
        b = pixels[min(column + 1, columns - 1) * step :]
        c = pixels[min(column + 2, columns - 1) * step :]
        d = pixels[min(column + 3, columns - 1) * step :]
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
        for tap in range(len(taps)):
            low, high = load(block, tap * _PATTERNS), load(block, tap * _PATTERNS + LANES)
            offset = get(taps, tap)
            x, y = splat(get(a, offset)), splat(get(b, offset))
            a0, a1 = a0 + x * low, a1 + x * high
            b0, b1 = b0 + y * low, b1 + y * high
            if _PLACES == _MOST_PLACES:
                x, y = splat(get(c, offset)), splat(get(d, offset))
                c0, c1 = c0 + x * low, c1 + x * high
                d0, d1 = d0 + y * low, d1 + y * high
        for number, sums in enumerate((a0, a1, b0, b1, c0, c1, d0, d1)):
            store(matches, column * _PATTERNS + number * LANES, sums)


@inline
def _keep_strong(matches: np.ndarray, gains: np.ndarray, biases: np.ndarray) -> None:
    zero = splat(0)
    for column in range(len(gains)):
        for lane in range(0, _PATTERNS, LANES):
            at = column * _PATTERNS + lane
            strength = splat(get(gains, column)) * load(matches, at) + load(biases, lane)
            store(matches, at, if_above(zero, strength, zero, strength))


@inline
def _add_row(
    strengths: np.ndarray, across: np.ndarray, down: np.ndarray, pooled: np.ndarray, first: int
) -> None:
    for j in range(len(across)):
        low = high = splat(0)
        for column in range(across.shape[1]):
            weight = splat(get(across[j], column))
            low += weight * load(strengths, column * _PATTERNS)
            high += weight * load(strengths, column * _PATTERNS + LANES)
        for i in range(len(down)):
            at, weight = (i * len(across) + j) * pooled.shape[1] + first, splat(down[i])
            store(pooled, at, load(pooled, at) + weight * low)
            store(pooled, at + LANES, load(pooled, at + LANES) + weight * high)
