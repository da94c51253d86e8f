"""The GPU's word2vec kernels against plain NumPy.

Without a card they run in Triton's interpreter, if TRITON_INTERPRET=1 is set.
"""

import os
from itertools import product

import numpy as np
import pytest
import torch

from veclearn.kernels.marks import END_OF_LINE
from veclearn.networks import word2vec as gpu

triton = pytest.importorskip("triton")
tl = triton.language
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = torch.device("cpu" if INTERPRETED else "cuda")
pytestmark = pytest.mark.skipif(
    not INTERPRETED and not torch.cuda.is_available(), reason="needs a GPU"
)

N_WORDS = 60
SEED = 2**40 + 5


@triton.jit
def _draw(out, seeds, N: tl.constexpr):
    places = tl.arange(0, N)
    tl.store(out + places, tl.randint(tl.load(seeds), places).to(tl.int32) & 0x7FFFFFFF)


def reaches(window):
    """The radius that CBOW draws for each place of the text."""
    draws = torch.zeros(256, dtype=torch.int32, device=DEVICE)
    _draw[(1,)](draws, torch.tensor([SEED], device=DEVICE), 256)
    return 1 + draws.cpu().numpy() % window


def lines_of_words(rng, lengths):
    shares = 1 / np.arange(1, N_WORDS + 1)
    lines = [[*rng.choice(N_WORDS, n, p=shares / shares.sum()), END_OF_LINE] for n in lengths]
    return np.concatenate(lines).astype(np.int32)


class Twin:
    """A round, pair by pair, in float64."""

    def __init__(self, table, rate_scales, noise, plan):
        self.table = table.astype(float)
        self.rate_scales = np.append(rate_scales, np.ones(N_WORDS))
        self.noise = noise
        self.plan = plan
        self.limited = set()

    def predict(self, inputs, row, label, weight):
        hidden = self.table[inputs].mean(axis=0)
        score = hidden @ self.table[row]
        slope = weight * (label - 1 / (1 + np.exp(-score)))
        self.loss += weight * (np.logaddexp(0, score) - label * score)
        self.gradient[row] += slope * hidden
        self.mass[row] += abs(slope)
        for word in inputs:
            self.gradient[word] += slope * self.table[row]
            self.mass[word] += abs(slope)

    def predictions(self, words, place, reach):
        """The inputs, target and weight of each prediction at a place."""
        window, lines = self.plan.window, np.cumsum(words < 0)
        near = [q for q in np.flatnonzero((lines == lines[place]) & (words >= 0)) if q != place]
        if self.plan.architecture == "skipgram":
            for q in (q for q in near if abs(q - place) <= window):
                yield [words[place]], words[q], (window + 1 - abs(q - place)) / window
        elif inputs := [words[q] for q in near if abs(q - place) <= reach]:
            yield inputs, words[place], 1

    def train(self, words, rate):
        plan = self.plan
        self.loss = terms = 0.0
        reach = reaches(plan.window)
        for step in range(plan.steps):
            self.gradient, self.mass = np.zeros_like(self.table), np.zeros(len(self.table))
            for place in np.flatnonzero(words >= 0):
                block = int(place) // gpu.BLOCK
                if block % plan.steps != step:
                    continue
                first = (SEED + block * plan.drawn) % (len(self.noise) - plan.drawn)
                for inputs, target, weight in self.predictions(words, place, reach[place]):
                    terms += weight
                    self.predict(inputs, N_WORDS + target, 1, weight)
                    for row in self.noise[first : first + plan.drawn]:
                        self.predict(inputs, row, 0, weight * plan.negatives / plan.drawn)
            highest = gpu.LIMIT / np.maximum(self.mass, 1e-9)
            self.limited |= set((highest < rate * self.rate_scales)[self.mass > 0].tolist())
            self.table += np.minimum(rate * self.rate_scales, highest)[:, None] * self.gradient
        return self.loss, terms


@pytest.mark.parametrize(
    ("architecture", "sizes"),
    list(product(["skipgram", "cbow"], [(16, 3, 10), (112, 8, 32), (304, 21, 40), (512, 1, 2)])),
)
def test_rounds_match_numpy(architecture, sizes):
    stride, window, drawn = sizes
    rng = np.random.default_rng(0)
    table = rng.normal(0, stride**-0.5, (2 * N_WORDS, stride)).astype(np.float32)
    rate_scales = rng.uniform(0.2, 1, N_WORDS).astype(np.float32)
    noise = rng.integers(N_WORDS, 2 * N_WORDS, 500, np.int32)
    plan = gpu.Plan(architecture, window, 5, drawn, N_WORDS, steps=3, most_cases=5000)
    on_device = gpu.DeviceTable(table, rate_scales, noise, plan, DEVICE)
    twin = Twin(table, rate_scales, noise, plan)
    # The text outgrows its buffer, and then shrinks; the last rounds are replayed.
    for lengths, rate in [
        ((20, 5), 0.02),
        ((3, 1, 9, 0, 70, 45), 0.1),
        ((90,), 0.05),
        ((9, 50), 0.2),
    ]:
        words = lines_of_words(rng, lengths)
        sums = on_device.train(words, rate, SEED)
        np.testing.assert_allclose(sums, twin.train(words, rate), rtol=2e-3)
    trained = np.empty_like(table)
    on_device.copy_to(trained)
    errors = np.linalg.norm(trained - twin.table, axis=1)
    assert np.all(errors <= 0.01 * np.linalg.norm(twin.table - table, axis=1) + 1e-4)
    assert twin.limited == {False, True}, "some rows should reach the limit, and some not"
