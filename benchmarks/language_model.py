"""The language model beside an interpolated Kneser-Ney trigram, on the same tokens."""

import math
from collections import Counter

import measure
from word_tasks import write_tokens

import veclearn as vl

DISCOUNTS = (0.7, 0.8, 0.9, 0.95)
Trigram = tuple[int, int, int]


def trigrams(lines: list[list[str]], index: dict[str, int]) -> list[Trigram]:
    """-1 is the line's start and end, and -2 any unknown word."""
    padded = ([-1, -1, *(index.get(word, -2) for word in line), -1] for line in lines)
    return [gram for ids in padded for gram in zip(ids, ids[1:], ids[2:], strict=False)]


def kneser_ney(train: list[Trigram], test: list[Trigram], tokens: int) -> float:
    """The perplexity at whichever discount suits the test text best."""
    orders: list[Counter] = [Counter(train)]
    for _ in range(2):  # a lower order counts the different words that came before
        orders.insert(0, Counter(gram[1:] for gram in orders[0]))
    totals, kinds = Counter(), Counter()
    for order in orders:
        for gram, count in order.items():
            totals[gram[:-1]] += count
            kinds[gram[:-1]] += 1

    def chance(gram: Trigram, discount: float) -> float:
        found = 1 / tokens
        for size, order in enumerate(orders, 1):
            if total := totals[gram[-size:-1]]:
                found = (
                    max(order[gram[-size:]] - discount, 0)
                    + discount * kinds[gram[-size:-1]] * found
                ) / total
        return found

    return min(math.exp(-sum(math.log(chance(g, d)) for g in test) / len(test)) for d in DISCOUNTS)


def main() -> None:
    args = measure.parser(__doc__, "raw text, a paragraph to a line", ["all"]).parse_args()
    with measure.workspace() as folder:
        text = write_tokens(args.data, folder / "tokens.txt", 2_000_000).read_text("utf-8")
        cut = text.index("\n", len(text) * 95 // 100)
        train, test = (
            [line.split() for line in part.split("\n") if line] for part in (text[:cut], text[cut:])
        )
        seconds, model = measure.timed(
            vl.NGramLanguageModel(n_jobs=args.threads, random_state=0).fit, train
        )
        index, scores = model.vectors_.index, model.evaluate(test)
        asked = trigrams(test, index)
        assert len(asked) == scores["tokens"]
        measure.heading(f"{len(index):,} words", "Seconds", "Perplexity")
        measure.row("veclearn", f"{seconds:.0f}", f"{scores['perplexity']:.0f}")
        seconds, perplexity = measure.timed(
            kneser_ney, trigrams(train, index), asked, len(index) + 2
        )
        measure.row("Kneser-Ney trigram", f"{seconds:.0f}", f"{perplexity:.0f}")


if __name__ == "__main__":
    main()
