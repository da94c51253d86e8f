"""Triton kernels for a step of skip-gram or CBOW with negative sampling.

A program trains one block of words, which share their negatives, so its work is matrix products.
All the programs of a step read the same table and add their gradients to `sums`. Those are
integers, whose sum does not depend on the order of adding, so a run repeats exactly. `apply_sums`
then moves the rows.

A (hidden vector, row) pair stands for a number of cases, some of them positive, so its loss is
cases * log(1 + exp(score)) - positives * score. A row's `mass` is the summed size of the loss's
slopes over its pairs. Row -1 stands for none.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

# Told of their alignment, Triton gives a thread four neighbouring sums, and as integer atomics are
# not vectorised, a warp's every instruction would then spread over four times the memory.
_training_kernel = triton.jit(
    do_not_specialize=["step", "steps", "length", "n_noise", "window", "drawn", "first_output"],
    do_not_specialize_on_alignment=["sums"],
)


@triton.jit
def _cells(rows: tensor, STRIDE: constexpr, WIDTH: constexpr) -> tuple[tensor, tensor]:
    """The offsets of some rows' numbers, and which of them exist."""
    columns = tl.arange(0, WIDTH)[None, :]
    return rows.to(tl.int64)[:, None] * STRIDE + columns, (rows >= 0)[:, None] & (columns < STRIDE)


@triton.jit
def _vectors(table: tensor, rows: tensor, STRIDE: constexpr, WIDTH: constexpr) -> tensor:
    """In float16, which the matrix units take. Their products are summed in float32."""
    cells, exist = _cells(rows, STRIDE, WIDTH)
    return tl.load(table + cells, exist, 0.0).to(tl.float16)


@triton.jit
def _add_to_sums(
    ledger: "tuple", slots: tensor, rows: tensor, gradients: tensor, mass: tensor,
    STRIDE: constexpr, WIDTH: constexpr,
) -> None:  # fmt: skip
    """Add to the rows' sums, and list the rows in `slots`. Any one of a row's slots owns it."""
    sums, masses, listed, owners, unit = ledger
    cells, exist = _cells(rows, STRIDE, WIDTH)
    tl.atomic_add(sums + cells, tl.floor(gradients * unit + 0.5).to(tl.int32), exist, "relaxed")
    tl.atomic_add(masses + rows, tl.ceil(mass * unit).to(tl.int32), rows >= 0, "relaxed")
    tl.store(listed + slots, rows)
    tl.store(owners + rows, slots, rows >= 0)


@triton.jit
def _predict(
    table: tensor, ledger: "tuple", slots: tensor, rows: tensor, hidden: tensor,
    positives: tensor, cases: tensor, totals: "tuple", STRIDE: constexpr, WIDTH: constexpr,
) -> tuple[tensor, tensor, tensor]:  # fmt: skip
    """Pair each hidden vector with each output row, and add the rows' gradients.

    Takes and returns the hidden vectors' gradients, masses and losses so far.
    """
    errors, mass, loss = totals
    rows = tl.where(tl.sum(cases, 0) > 0, rows, -1)
    outputs = _vectors(table, rows, STRIDE, WIDTH)
    scores = tl.dot(hidden, tl.trans(outputs))  # (BLOCK, rows)
    slopes = positives - cases * tl.sigmoid(scores)
    softplus = tl.maximum(scores, 0.0) + tl.log(1 + tl.exp(-tl.abs(scores)))
    gradients = tl.dot(tl.trans(slopes.to(tl.float16)), hidden)
    _add_to_sums(ledger, slots, rows, gradients, tl.sum(tl.abs(slopes), 0), STRIDE, WIDTH)
    errors = tl.dot(slopes.to(tl.float16), outputs, errors)
    mass += tl.sum(tl.abs(slopes), 1)
    loss += tl.sum(cases * softplus - positives * scores, 1)
    return errors, mass, loss


@triton.jit
def _words_at(text: "tuple", places: tensor) -> tuple[tensor, tensor]:
    """The words and their lines' numbers. Outside the text there are line ends, which are -1."""
    words, lines, length = text
    inside = (places >= 0) & (places < length)
    return tl.load(words + places, inside, -1), tl.load(lines + places, inside, -1)


@triton.jit
def _neighbours(text: "tuple", places: tensor, others: tensor, reach: tensor) -> tuple[tensor, ...]:
    """The words at `others`, their distances from `places`, and which of those pairs count."""
    words, lines = _words_at(text, places)
    other_words, other_lines = _words_at(text, others)
    distances = tl.abs(places[:, None] - others[None, :])
    paired = (words >= 0)[:, None] & (other_words >= 0)[None, :]
    paired &= lines[:, None] == other_lines[None, :]
    paired &= (distances > 0) & (distances <= reach)
    return other_words, distances, paired


@_training_kernel
def add_gradients(
    table: tensor, sums: tensor, masses: tensor, listed: tensor, owners: tensor, losses: tensor,
    words: tensor, lines: tensor, noise: tensor, seeds: tensor,
    step: int, steps: int, length: int, n_noise: int, window: int, drawn: int, first_output: int,
    negatives: float, unit: float,
    SKIPGRAM: constexpr, SPAN: constexpr, NOISE_SPAN: constexpr, TILE: constexpr,
    BLOCK: constexpr, STRIDE: constexpr, WIDTH: constexpr,
) -> None:  # fmt: skip
    """Each program has `steps` blocks of the text in a row, and trains number `step` of them.

    So a step's blocks are far apart, and seldom share a rare word. A block's negatives are `drawn`
    rows of `noise`, weighted to stand for `negatives` in each prediction. A program adds its loss
    and its predictions to a row of `losses`.

    Rows are met TILE at a time. SPAN and NOISE_SPAN are the places in a block's windows and its
    negatives, in whole tiles. WIDTH is the table's STRIDE, up to a power of 2.
    """
    ledger = sums, masses, listed, owners, unit
    text = words, lines, length
    program = tl.program_id(0)
    block = program * steps + step
    seed = tl.load(seeds)
    lanes, tile = tl.arange(0, BLOCK), tl.arange(0, TILE)
    places = block * BLOCK + lanes
    around = block * BLOCK - window + tile
    own_words, _ = _words_at(text, places)

    # A program lists its own words' rows, then their neighbours', and then the negatives.
    first_slot = program * (BLOCK + SPAN + NOISE_SPAN)
    own_slots, around_slots = first_slot + lanes, first_slot + BLOCK + tile

    zeros = tl.zeros((BLOCK,), tl.float32)
    totals = tl.zeros((BLOCK, WIDTH), tl.float32), zeros, zeros
    if SKIPGRAM:
        hidden = _vectors(table, own_words, STRIDE, WIDTH)
        predictions = zeros
        for k in range(0, SPAN, TILE):
            others, distances, paired = _neighbours(text, places, around + k, window)
            # word2vec draws a radius for each word. This is the chance that it reaches so far.
            pairs = tl.where(paired, (window + 1 - distances).to(tl.float32) / window, 0.0)
            totals = _predict(
                table, ledger, around_slots + k, first_output + others, hidden,
                pairs, pairs, totals, STRIDE, WIDTH,
            )  # fmt: skip
            predictions += tl.sum(pairs, 1)
    else:
        reach = 1 + ((tl.randint(seed, places).to(tl.int32) & 0x7FFFFFFF) % window)[:, None]
        summed, sizes = tl.zeros((BLOCK, WIDTH), tl.float32), zeros
        for k in range(0, SPAN, TILE):
            others, distances, paired = _neighbours(text, places, around + k, reach)
            inputs = _vectors(table, others, STRIDE, WIDTH)
            summed = tl.dot(tl.where(paired, 1.0, 0.0).to(tl.float16), inputs, summed)
            sizes += tl.sum(tl.where(paired, 1.0, 0.0), 1)
        hidden = (summed / tl.maximum(sizes, 1.0)[:, None]).to(tl.float16)
        predictions = tl.minimum(sizes, 1.0)
        targets = tl.where(lanes[:, None] == lanes[None, :], predictions[:, None], 0.0)
        totals = _predict(
            table, ledger, own_slots, first_output + own_words, hidden,
            targets, targets, totals, STRIDE, WIDTH,
        )  # fmt: skip

    first_noise = (seed + block.to(tl.int64) * drawn) % (n_noise - drawn)
    for k in range(0, NOISE_SPAN, TILE):
        is_drawn = k + tile < drawn
        rows = tl.load(noise + first_noise + k + tile, is_drawn, -1)
        cases = tl.where(is_drawn[None, :], predictions[:, None] * (negatives / drawn), 0.0)
        totals = _predict(
            table, ledger, around_slots + SPAN + k, rows, hidden,
            0.0, cases, totals, STRIDE, WIDTH,
        )  # fmt: skip

    errors, mass, loss = totals
    if SKIPGRAM:
        _add_to_sums(ledger, own_slots, own_words, errors, mass, STRIDE, WIDTH)
    else:  # each word of a window takes the whole of its error, as in word2vec
        for k in range(0, SPAN, TILE):
            others, distances, paired = _neighbours(text, places, around + k, reach)
            members = tl.where(paired, 1.0, 0.0)
            gradients = tl.dot(tl.trans(members.to(tl.float16)), errors.to(tl.float16))
            rows = tl.where(tl.sum(members, 0) > 0, others, -1)
            shares = tl.sum(members * mass[:, None], 0)
            _add_to_sums(ledger, around_slots + k, rows, gradients, shares, STRIDE, WIDTH)
    tl.atomic_add(losses + 2 * program, tl.sum(loss), sem="relaxed")
    tl.atomic_add(losses + 2 * program + 1, tl.sum(predictions), sem="relaxed")


@triton.jit(do_not_specialize=["first_output"])
def apply_sums(
    table: tensor, sums: tensor, masses: tensor, listed: tensor, owners: tensor,
    rates: tensor, rate_scales: tensor, first_output: int, limit: float, unit: float,
    BLOCK: constexpr, STRIDE: constexpr, WIDTH: constexpr,
) -> None:  # fmt: skip
    """Move each listed row by its summed gradient, and clear its sums.

    A frequent row's gradients, taken one after another, would shrink as it neared its optimum.
    Their sum overshoots, so its learning rate is lowered until rate * mass is within `limit`.
    """
    slots = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    rows = tl.load(listed + slots)
    owned = tl.load(owners + rows, rows >= 0, -1) == slots
    rows = tl.where(owned, rows, -1)
    rate = tl.load(rates) * tl.load(rate_scales + rows, owned & (rows < first_output), 1.0)
    mass = tl.maximum(tl.load(masses + rows, owned, 0), 1) / unit
    rate = tl.minimum(rate, limit / mass)
    cells, exist = _cells(rows, STRIDE, WIDTH)
    moves = tl.load(sums + cells, exist, 0).to(tl.float32) * (rate / unit)[:, None]
    moved = tl.load(table + cells, exist, 0.0) + moves
    tl.debug_barrier()  # several threads read a number that one of them is about to write
    tl.store(table + cells, moved, exist)
    tl.store(sums + cells, 0, exist)
    tl.store(masses + rows, 0, owned)
