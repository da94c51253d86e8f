"""Blocks of text cut into words and numbered. Chinese waits on disk until its words are known."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from veclearn.data.spill import Spill, Spilled
from veclearn.data.text import earlier_chinese, token_buffers
from veclearn.data.text.chinese.learning import MOST_CHARACTERS, Start, learn_lexicon
from veclearn.data.text.counting import NumberedBlock, number_block
from veclearn.data.text.lexicon import END, Lexicon, ended
from veclearn.machine import Threads
from veclearn.progress import Callback, Progress
from veclearn.team import Team


@dataclass(frozen=True)
class _Waiting:
    rest: NumberedBlock  # with a hole for each run of Han characters
    packed_runs: Spilled
    n_han: int

    def runs(self) -> str:
        return self.packed_runs.read().tobytes().decode()


def number_blocks(
    blocks: Iterable[token_buffers.Block],
    rule: str,
    start: Start | None,
    threads: Threads,
    team: Team,
    report: Callback,
) -> tuple[list[NumberedBlock], Lexicon | None]:
    """Also the lexicon that was learned on top of `start`, if there is one."""
    spill = Spill()

    def begin(block: token_buffers.Block) -> tuple[NumberedBlock | _Waiting, int]:
        if start is None:
            buffer = token_buffers.token_buffer(block, rule, earlier_chinese.cut)
            return number_block(buffer, spill), 0
        buffer, runs = token_buffers.without_chinese(block, start.lexicon)
        numbered = number_block(buffer, spill)
        if not runs:
            return numbered, len(buffer)
        packed, n_han = np.frombuffer(ended(runs).encode(), np.uint8), sum(map(len, runs))
        return _Waiting(numbered, spill.append(packed), n_han), len(buffer) + n_han

    begun: list[NumberedBlock | _Waiting] = []
    n_tokens = size = 0
    report(Progress("reading", 0, unit="words"))
    with team.failing_together():
        for block, length in threads.map(begin, blocks):
            begun.append(block)
            size += length
            n_tokens += _words_in(block)
            report(Progress("reading", n_tokens * team.size, unit="words"))
    waiting = [block for block in begun if isinstance(block, _Waiting)]
    lexicon = _lexicon(start, waiting, size, team, report) if start else None

    def finish(block: NumberedBlock | _Waiting) -> NumberedBlock:
        if isinstance(block, NumberedBlock):
            return block
        assert lexicon is not None
        fillings = number_block(token_buffers.chinese_lines(block.runs(), lexicon), spill)
        n_tokens = block.rest.n_tokens + fillings.n_tokens
        return replace(block.rest, n_tokens=n_tokens, fillings=fillings)

    numbered = []
    for block in threads.map(finish, begun):
        numbered.append(block)
        if waiting:
            report(Progress("cutting", len(numbered), len(begun), "blocks"))
    return numbered, lexicon


def _lexicon(
    start: Start, waiting: list[_Waiting], size: int, team: Team, report: Callback
) -> Lexicon:
    parts = (block.runs().split(END)[:-1] for block in waiting)
    n_han = sum(team.gather(sum(block.n_han for block in waiting)))
    if team.size == 1 or not n_han:
        return learn_lexicon(start, parts, n_han, size, report)
    # Rank 0 learns from a sample of every share, which is no larger than it would take itself.
    rng, share = np.random.default_rng(team.rank), MOST_CHARACTERS / n_han
    sample = [run for part in parts for run in compress(part, rng.random(len(part)) < share)]
    samples, size = team.gather(sample), sum(team.gather(size))
    n_han = min(n_han, MOST_CHARACTERS)
    own = learn_lexicon(start, samples, n_han, size, report) if team.rank == 0 else start.lexicon
    return team.first(own)


def _words_in(block: NumberedBlock | _Waiting) -> int:
    """For a block that waits, as if its Chinese words had two characters."""
    if isinstance(block, NumberedBlock):
        return block.n_tokens
    return block.rest.n_tokens + block.n_han // 2
