"""The n-gram language model's network (Bengio et al. 2003), and what is asked of a trained one.

Its tokens are the words, the unknown word and, last, the line end. It reads windows of a token
stream, in which every place from `context` on is predicted from the `context` places before it, as
far back as its line's start. Neighbouring places then share their embeddings.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.machine import within_gpu_memory
from veclearn.networks.devices import has_bfloat16, tensor

START_DEVIATION = 0.1  # of the embeddings
# The embeddings are also the output weights, so they start small, to keep the first scores near
# zero. This brings them nearer to unit size as inputs. Empirical, and saved models depend on it.
INPUT_SCALE = 4
LOGITS_AT_ONCE = 2**22
GPU_LOGITS_AT_ONCE = 2**26  # a card is idle between smaller batches
BLOCK = 256  # tokens; about the root of a usual vocabulary's size

Masks = Mapping[str, Tensor]  # for dropout, by the name of the layer whose input they thin
Adjust = Callable[[np.ndarray, np.ndarray], None]  # changes contexts' probabilities in place


def _dropped(x: Tensor, masks: Tensor | None) -> Tensor:
    if masks is None:
        return x
    rows = x.flatten(0, -2)
    repeated = masks.to(x.dtype).repeat(math.ceil(len(rows) / len(masks)), 1)
    return (rows * repeated[: len(rows)]).view_as(x)


def _normalised(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


class Window:
    """What each predicted place may see of `tokens`, which stop before the last such place."""

    def __init__(self, tokens: Tensor, context: int, line_end: int) -> None:
        self.tokens, self.context = tokens, context  # (windows, width)
        self.is_end = tokens == line_end
        columns = torch.arange(tokens.shape[1], device=tokens.device)
        self.distances = columns[context - 1 :, None] + 1 - columns  # (places, width)
        last_end = (columns * self.is_end).cummax(1).values[:, context - 1 :]
        # How far back each place sees: to the line end before it, which marks its line's start.
        self.reach = (self.distances[:, 0] - last_end).clamp(max=context)[..., None]
        self.visible = (self.distances > 0) & (self.distances <= self.reach)

    def follows_same(self, back: int) -> Tensor:
        """Whether the token `back` before a column is the one `back` before the predicted place."""
        if back > self.context:
            return torch.zeros_like(self.visible)
        own = self.tokens[:, self.context - back : self.tokens.shape[1] - back + 1]
        return F.pad((own[..., None] == self.tokens[:, None]) & self.visible, (back, -back))


class Pointer(nn.Module):
    """Gives some probability to repeating a word of the context (Merity et al. 2017)."""

    # Adam moves a number by about the learning rate in a step, which is slow for a logit and fast
    # for a product of two vectors. Saved models depend on these.
    DISTANCE_SCALE, LIKENESS_SCALE = 4, 0.1
    # At first a word has odds of 1 in 150, and more after the same one or two words as now.
    START = (-5.0, 2.0, 1.0)
    MOST_LOG_ODDS = 30  # keeps their sum finite

    def __init__(self, width: int, dim: int, context: int) -> None:
        super().__init__()
        self.query = nn.Linear(dim, dim, bias=False)
        self.gates = nn.Linear(width, len(self.START))
        self.gates.bias.data = torch.tensor(self.START)
        self.by_distance = nn.Parameter(torch.zeros(context + 1, 1))

    def forward(self, window: Window, inputs: Tensor, state: Tensor, predicted: Tensor) -> Tensor:
        """Each column's odds against the softmax: (windows, places, width)."""
        always, after_one, after_two = self.gates(state).split(1, dim=-1)
        same_one = window.follows_same(1)
        same_two = same_one & window.follows_same(2)
        by_distance = F.embedding(window.distances.clamp(0, window.context), self.by_distance)
        likeness = (self.query(predicted) * self.LIKENESS_SCALE) @ inputs.mT
        scores = likeness + always + after_one * same_one + after_two * same_two
        scores = scores + self.DISTANCE_SCALE * by_distance[..., 0]
        is_word = window.visible & ~window.is_end[:, None]
        return scores.clamp(max=self.MOST_LOG_ODDS).exp() * is_word


class LanguageNetwork(nn.Module):
    """The context's embeddings predict a vector that is scored against the same embeddings.

    The `near` last tokens are inputs one by one, and those beyond are summed in bands, which end at
    the distances in `bands`. Without `blocks`, which are residual, there is one hidden layer.
    """

    def __init__(
        self,
        tokens: int,
        dim: int,
        near: int,
        bands: Sequence[int],
        hidden: int,
        blocks: int,
        copies: bool,
    ) -> None:
        super().__init__()
        self.near, self.bands = near, list(itertools.pairwise([near, *bands]))
        self.context = max([near, *bands])
        self.unknown, self.line_end = tokens - 2, tokens - 1
        width = min(hidden, 2 * dim) if blocks else hidden  # wider learned less in the same time
        self.embeddings = nn.Parameter(START_DEVIATION * torch.randn(tokens, dim))
        self.bias = nn.Parameter(torch.zeros(tokens))
        self.inner = nn.Linear((near + len(bands)) * dim, width)
        self.up = nn.ModuleList(nn.Linear(width, hidden) for _ in range(blocks))
        self.down = nn.ModuleList(nn.Linear(hidden, width) for _ in range(blocks))
        self.outer = nn.Linear(width, dim)
        self.pointer = Pointer(width, dim, self.context) if copies else None

    def dropout_widths(self) -> dict[str, int]:
        layers = {"inner": self.inner, "outer": self.outer}
        layers |= {f"down{i}": layer for i, layer in enumerate(self.down)}  # type: ignore[misc]
        return {name: layer.in_features for name, layer in layers.items()}

    def _joined(self, window: Window, inputs: Tensor) -> Tensor:
        """Each place's inputs, the farthest first. One product both picks and sums them."""
        distances, dtype = window.distances, inputs.dtype
        taps = [
            (window.visible & (distances > start) & (distances <= stop)).to(dtype)
            * (stop - start) ** -0.5
            for start, stop in reversed(self.bands)
        ]
        for back in range(self.near, 0, -1):  # line ends stand before a line's start
            taps.append((distances == window.reach.clamp(max=back)).to(dtype))
        picked = torch.stack(taps, 2).flatten(1, 2) @ inputs
        return picked.view(len(inputs), len(distances), -1)

    def predicted(self, tokens: Tensor, embedded: Tensor, masks: Masks) -> tuple[Tensor, Tensor]:
        """For each place, a vector to score the tokens by, and the pointer's odds."""
        window = Window(tokens, self.context, self.line_end)
        inputs = embedded * INPUT_SCALE
        state = self.inner(_dropped(self._joined(window, inputs), masks.get("inner")))
        for i, (up, down) in enumerate(zip(self.up, self.down, strict=True)):
            state = state + down(_dropped(up(_normalised(state)).relu_(), masks.get(f"down{i}")))
        state = _dropped(_normalised(state) if self.up else state.relu(), masks.get("outer"))
        predicted = self.outer(state)  # (windows, places, dim)
        if self.pointer is None:
            return predicted, torch.zeros_like(window.visible, dtype=self.bias.dtype)
        return predicted, self.pointer(window, inputs, state, predicted)

    def logits_and_odds(self, contexts: Tensor) -> tuple[Tensor, Tensor]:
        predicted, odds = self.predicted(contexts, F.embedding(contexts, self.embeddings), {})
        return F.linear(predicted[:, 0], self.embeddings, self.bias), odds[:, 0]

    def probabilities(self, contexts: Tensor) -> Tensor:  # (n, context) -> (n, tokens)
        logits, odds = self.logits_and_odds(contexts)
        # A repeated word's odds go to its first column, as a GPU would add them in any order.
        same = contexts[:, :, None] == contexts[:, None]
        odds = (same * odds[:, None]).sum(2) * ~same.tril(-1).any(2)
        return logits.softmax(1).scatter_add(1, contexts, odds).div_(1 + odds.sum(1, keepdim=True))

    def forward(self, contexts: Tensor) -> Tensor:
        """Log probabilities, (n, tokens), after contexts of (n, context) with the nearest last."""
        return _log(self.probabilities(contexts))


def _log(probabilities: Tensor) -> Tensor:
    return probabilities.clamp(min=torch.finfo(probabilities.dtype).tiny).log()


def _rows_at_once(network: LanguageNetwork) -> int:
    most = LOGITS_AT_ONCE if network.bias.is_cpu else GPU_LOGITS_AT_ONCE
    return max(16, most // max(len(network.bias), network.context**2))


def _probabilities(network: LanguageNetwork, contexts: np.ndarray, adjust: Adjust | None) -> Tensor:
    found = network.probabilities(tensor(contexts, network))
    if adjust:
        found = found.cpu()
        adjust(contexts, found.numpy())
    return found


@torch.no_grad()
@within_gpu_memory()
def log_probabilities(
    network: LanguageNetwork, contexts: np.ndarray, adjust: Adjust | None = None
) -> np.ndarray:
    return _log(_probabilities(network, contexts, adjust)).cpu().numpy()


@torch.no_grad()
@within_gpu_memory()
def losses(
    network: LanguageNetwork, examples: np.ndarray, adjust: Adjust | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The cross-entropy of each row's last token after the others, and the best guess at it.

    The unknown token is no guess.
    """
    step = _rows_at_once(network)
    # Filled in place: small results kept between the large arrays would pin gigabytes of the heap.
    found, best = np.empty(len(examples), np.float32), np.empty(len(examples), int)
    for start in range(0, len(examples), step):
        part = slice(start, start + step)
        chances = _probabilities(network, examples[part, :-1], adjust)
        targets = torch.tensor(examples[part, -1:], dtype=torch.int64, device=chances.device)
        found[part] = -_log(chances.gather(1, targets)[:, 0]).cpu().numpy()
        chances[:, network.unknown] = 0
        best[part] = _argmax(chances)
    return found, best


def _argmax(rows: Tensor) -> np.ndarray:
    """On a CPU, NumPy's is several times as fast."""
    return rows.numpy().argmax(1) if rows.is_cpu else rows.argmax(1).cpu().numpy()


@torch.no_grad()
def generate(network: LanguageNetwork, most: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Up to `most` endless texts drawn from the network side by side: the next token of each."""
    count = min(_rows_at_once(network), most)
    contexts = tensor(np.full((count, network.context), network.line_end), network)
    device = contexts.device
    while True:
        choices = tensor(rng.random((3, count, 1), np.float32), network)
        with within_gpu_memory(), torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            logits, odds = network.logits_and_odds(contexts)
        # First a block and then a token in it, as a running sum over all the tokens is slow.
        blocks = F.pad(logits.softmax(1), (0, -logits.shape[1] % BLOCK)).view(count, -1, BLOCK)
        block = _drawn(blocks.sum(2), choices[0])
        within = _drawn(blocks[torch.arange(count, device=device), block[:, 0]], choices[1])
        column = _drawn(F.pad(odds, (0, 1), value=1), choices[2])
        tokens = torch.cat([contexts, block * BLOCK + within], 1).gather(1, column)
        contexts = torch.cat([contexts[:, 1:], tokens], 1)
        yield tokens[:, 0].cpu().numpy()


def _drawn(weights: Tensor, uniform: Tensor) -> Tensor:
    """A column of each row, by its weight."""
    sums = weights.float().cumsum(1)
    return (sums < (1 - uniform) * sums[:, -1:]).sum(1, keepdim=True)
