"""One single-threaded process against two that are joined by a link of 1 Gbit/s.

Each of the two has a core, a network namespace and an output folder of its own, as a machine would.
It needs Linux, root, `ip`, `tc` and `taskset`. The namespaces are removed at the end.
"""

import itertools
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import measure
import numpy as np
import polars as pl

import veclearn as vl
from veclearn.data.files import read_lines

ADDRESSES = ("10.0.0.1", "10.0.0.2")
LINK = "link0"  # its name inside each namespace
STARTING_WORDS = 20
CORES = sorted(os.sched_getaffinity(0))[:2]


def call(command: str) -> str:
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Pair:
    namespaces: list[str]
    folders: list[Path]

    def megabytes_sent(self) -> float:
        """By the second machine, with the packets' headers."""
        counter = f"/sys/class/net/{LINK}/statistics/tx_bytes"
        return int(call(f"ip netns exec {self.namespaces[1]} cat {counter}")) / 1e6

    def veclearn(self, *words: object) -> float:
        """The seconds from starting torchrun on both machines until both have finished."""
        began, launched = time.perf_counter(), []
        for rank, (namespace, folder) in enumerate(zip(self.namespaces, self.folders, strict=True)):
            launch = (
                f"ip netns exec {namespace} taskset -c {CORES[rank]} env GLOO_SOCKET_IFNAME={LINK} "
                f"{sys.executable} -m torch.distributed.run --nnodes 2 --node-rank {rank} "
                f"--master-addr {ADDRESSES[0]} -m veclearn"
            )
            with open(folder / "log", "w") as log:
                command = [*launch.split(), *map(str, words)]
                launched.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
        statuses = [process.wait() for process in launched]
        if any(statuses):
            raise SystemExit("\n".join((folder / "log").read_text() for folder in self.folders))
        return time.perf_counter() - began


@contextmanager
def linked_pair(folder: Path, rate: str = "1gbit") -> Iterator[Pair]:
    names = [f"veclearn-{os.getpid()}-{rank}" for rank in range(2)]
    with ExitStack() as stack:
        for name in names:
            call(f"ip netns add {name}")
            stack.callback(call, f"ip netns delete {name}")  # and the link with it
            (folder / name).mkdir()
        call(f"ip -n {names[0]} link add {LINK} type veth peer name {LINK} netns {names[1]}")
        for name, address in zip(names, ADDRESSES, strict=True):
            call(f"ip -n {name} address add {address}/24 dev {LINK}")
            call(f"ip -n {name} link set lo up")
            call(f"ip -n {name} link set {LINK} up")
            call(f"tc -n {name} qdisc add dev {LINK} root tbf rate {rate} burst 256kb latency 50ms")
        yield Pair(names, [folder / name for name in names])


def compare(name: str, pair: Pair, output: str, *words: object) -> tuple[list[object], Path, Path]:
    """The first cells of a row, and what one process and two wrote."""
    alone = pair.folders[0].parent / output
    pinned = ["taskset", "-c", CORES[0]]  # or its reading and saving would use both cores
    one = measure.command(*pinned, sys.executable, "-m", "veclearn", *words, "-o", alone).seconds
    sent = pair.megabytes_sent()
    two = pair.veclearn(*words, "-o", output)
    sent = pair.megabytes_sent() - sent
    cells = [name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{sent:,.0f}"]
    return cells, alone, pair.folders[0] / output


def words(name: str, pair: Pair, text: Path, *options: object) -> None:
    from word_tasks import scores

    warm = text.with_name("warm.txt")
    with open(text, "rb") as file:
        warm.write_bytes(b"".join(file.readlines(2**20)))
    fit = ["fit", *options, "--threads", 1]
    measure.veclearn(*fit, warm, "-o", warm.with_suffix(".model"))  # so that all is compiled
    pair.veclearn(*fit, warm, "-o", "warm.model")
    cells, *models = compare(name, pair, "words", *fit, text)
    one, two = map(scores, models)
    shown = (f"{test} {one[test]:.3f} and {two[test]:.3f}" for test in ("analogy", "wordsim"))
    measure.row(*cells, ", ".join(shown))


def short_texts(data: Path, out: Path, count: int) -> Path:
    """The 41,083 texts of the three English sets, and then the starts of Wikipedia's paragraphs."""
    names = ("banking", "stack", "agnews")
    tables = (vl.open_data(data / f"texts/{name}.csv.xz").details() for name in names)
    messages = [text for table in tables for text in table["text"]]
    paragraphs = (line.split()[:STARTING_WORDS] for line in read_lines(data / "wiki.txt.xz"))
    starts = (" ".join(words) for words in paragraphs if len(words) == STARTING_WORDS)
    texts = itertools.islice(itertools.chain(messages, starts), count)
    pl.DataFrame({"text": list(texts)}).write_csv(out)
    return out


def encoder(pair: Pair, table: Path, commands: list[str]) -> None:
    def show(cells: list[object], one: np.ndarray, two: np.ndarray) -> None:
        measure.row(*cells, f"codes differ by {np.abs(one - two).max():.1g} at most")

    texts = pl.read_csv(table)["text"].gather_every(100).to_list()
    vl.Encoder().fit(texts).save(model := table.with_name("model"))  # which downloads it
    column = ["--text-column", "text"]
    if "encoder" in commands:
        cells, *paths = compare("`fit encoder`", pair, "encoder", "fit", "encoder", table, *column)
        show(cells, *(vl.load(path).transform(texts) for path in paths))
    if "embed" in commands:
        cells, *paths = compare("`embed`", pair, "codes.npy", "embed", model, table, *column)
        show(cells, *map(np.load, paths))
    if "index" in commands:
        cells, *paths = compare("`index`", pair, "index", "index", model, table, *column)
        show(cells, *(vl.embed(path).drop("item").to_numpy() for path in paths))


def main() -> None:
    parts = ["word2vec", "fasttext", "encoder", "embed", "index"]
    parser = measure.parser(__doc__, "a folder with wiki.txt.xz and texts/", parts)
    parser.add_argument("--texts", type=int, default=100_000, help="for the encoder")
    parser.add_argument("--epochs", type=int, help="for word vectors")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so the namespaces are removed
    data = args.data.resolve()
    with measure.workspace() as folder, linked_pair(folder) as pair:
        measure.heading("Job", "One, seconds", "Two", "Ratio", "MB sent by each", "One and two")
        if methods := [method for method in parts[:2] if method in args.only]:
            from scale import ten_times_the_text
            from word_tasks import write_tokens

            tokens = write_tokens(data / "wiki.txt.xz", folder / "tokens.txt")
            text = ten_times_the_text(tokens, folder / "large.txt")
            epochs = ["--epochs", args.epochs] if args.epochs else []
            for method in methods:
                words(f"{method}, 100 million words", pair, text, method, *epochs)
        if set(parts[2:]) & set(args.only):
            encoder(pair, short_texts(data, folder / "texts.csv", args.texts), args.only)


if __name__ == "__main__":
    main()
