"""The steps of a language model's fit: rehearsal, training and counting."""

from __future__ import annotations

import zlib
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from veclearn.errors import OptionError, option
from veclearn.models.network import LazyNetwork
from veclearn.models.words.language.counts import Counts
from veclearn.models.words.language.recipe import Recipe
from veclearn.models.words.language.starts import Earlier, Start
from veclearn.models.words.language.stream import SHORT, Passes, Stream, joined, places_in_window
from veclearn.progress import Progress
from veclearn.run import Run

if TYPE_CHECKING:
    from veclearn.networks.language import LanguageNetwork
    from veclearn.networks.training import Record

PATIENCE = 10  # twentieths of a fit; the held-out loss is seldom best before the rate has fallen
LEAST_RUN = 256  # tokens of each text that is written for rehearsal, so that long lines can end
MOST_COUNTED = 2**24  # tokens; counting takes up to 100 bytes of memory for each


def train(
    start: Start, recipe: Recipe, device: str, run: Run, seed: int
) -> tuple[LanguageNetwork, Record]:
    from veclearn.networks import devices
    from veclearn.networks.language_objective import LanguageObjective
    from veclearn.networks.training import Plan, Training

    stream, earlier = start.stream, start.earlier
    checksum = start.corpus.checksum
    if earlier:
        checksum = zlib.crc32(earlier.network.weights["bias"].tobytes(), checksum)
    state = run.restore(input=checksum)

    held_out = stream.places_to_hold_out()
    passes = partial(Passes, places=places_in_window(recipe.batch), processes=run.team.size)
    texts = [passes(stream, held_out, recipe.batch)]
    if earlier:
        written = _rehearsal(earlier, recipe.rehearsed_tokens // run.team.size, device, run, seed)
        rehearsed = replace(stream, ids=start.numbers[np.concatenate(run.team.gather(written))])
        texts.append(passes(rehearsed, held_out[:0], recipe.rehearsed_batch))

    network = devices.load_weights(devices.built(start.design.build, seed), start.weights)
    network = network.to(devices.pick_device(device))
    objective = LanguageObjective(
        network,
        partial(joined, texts),
        stream.examples(held_out),
        start.token_counts,
        recipe.dropout,
    )
    plan = Plan(
        learning_rate=recipe.learning_rate,
        steps=None if recipe.minutes else recipe.steps,
        minutes=recipe.minutes,
        most_steps=recipe.steps,
        weight_decay=recipe.weight_decay,
        patience=None if earlier else PATIENCE,  # as none of the earlier text is held out
        bfloat16=not recipe.by_heart,
        seed=seed,
    )
    return network, Training(objective, plan, run)(state)


def _rehearsal(earlier: Earlier, length: int, device: str, run: Run, seed: int) -> np.ndarray:
    """About so many tokens that a model writes, to stand for the text that it learned from."""
    from veclearn.networks.language import generate

    # A module of its own, as the model's may be on another device, or changed by its user.
    network = LazyNetwork(earlier.network.design, earlier.network.weights).module(device)
    rng = np.random.default_rng([seed, run.team.rank])
    columns = []
    for tokens in generate(network, 1 + length // LEAST_RUN, rng):
        columns.append(tokens)
        written = len(columns) * len(tokens)
        run.report(Progress("recalling", min(written, length), length, "words"))
        if written >= length and len(columns) >= LEAST_RUN:
            break
    texts = np.column_stack(columns)
    # A line that is cut off must not seem to lead to the next text's start.
    is_end = texts == network.line_end
    is_in_whole_line = np.logical_or.accumulate(is_end[:, ::-1], axis=1)[:, ::-1]
    return texts[is_in_whole_line | ~is_end.any(axis=1, keepdims=True)]


def require_countable(start: Start) -> None:
    if start.earlier and not start.earlier.counts:
        raise OptionError(
            "The model to start from has no n-gram counts, so none can be added. "
            f"Leave out {option('ngram_counts')}, or fit on all the text."
        )
    if not start.earlier and not SHORT <= len(start.stream) <= MOST_COUNTED:
        raise OptionError(
            f"N-grams are counted in texts of {SHORT:,} to {MOST_COUNTED:,} tokens, and this has "
            f"{len(start.stream):,}. Leave out {option('ngram_counts')}."
        )


def count(start: Start, network: LanguageNetwork, run: Run) -> Counts:
    run.report(Progress("counting n-grams"))
    if start.earlier and start.earlier.counts:
        counts = _grown_counts(start.earlier.counts, start, run)
    else:
        counts = _new_counts(start.stream, network, run)
    run.note(
        "The model holds counts of n-grams, from which its text can be read. "
        "Share it only with those who may see the text."
    )
    return counts


def _new_counts(stream: Stream, network: LanguageNetwork, run: Run) -> Counts:
    from veclearn.networks.language import losses

    held_out = stream.places_to_hold_out()
    alone, _ = losses(network, stream.examples(held_out))
    counts, loss = Counts.fitted(stream, held_out, alone)
    gain = 1 - np.exp(loss - alone.mean())
    run.note(f"Counts of n-grams lower the held-out perplexity by {max(gain, 0):.0%}.")
    return counts.adding(stream, held_out)


def _grown_counts(counts: Counts, start: Start, run: Run) -> Counts:
    """The gates stay, since held-out text that is all new would fit them to the new text alone."""
    room = MOST_COUNTED - counts.tokens_counted()
    if room < len(start.stream):
        run.note(f"N-grams are counted only in the first {MOST_COUNTED:,} tokens.")
    counts = counts.renumbered(start.numbers, start.design.tokens)
    return counts.adding(start.stream, np.arange(min(room, len(start.stream))))
