"""Whether two texts differ as copies do, or say different things."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl
from rapidfuzz.distance import OSA, Levenshtein

from veclearn.data.text.tokenizers import UNSPACED_SCRIPTS

# What a difference costs, in phrases that the two texts share and few others have.
ADDED, CHANGED = 3.0, 11.0  # a word
CHANGED_CHARACTER = 8.0  # of Chinese or Japanese, which is also what a typo there looks like
FILLER = 1.5  # a word such as "the", added or dropped
# One and two slips in a word. Rare words may be two names, as "Austria" and "Australia" are.
TYPOS_OF_COMMON, TYPOS_OF_RARE = (0.0, 2.0), (0.5, 8.0)
AT_AN_END = 1.5  # each further word of a passage before or after the text
LETTERS_PER_TYPO = 8  # in the whole text
SHORT = 12  # words, below which an added "second" or "yesterday" changes what a text says
COMMON = 3  # texts that have a word, from which it is not taken for a typo
SAFE_LENGTH = 100  # words, from which one "not" does not change what a text is


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_WORD = (
    rf"[{UNSPACED_SCRIPTS}]|(?:\B-)?\d+(?:[.,:/]\d+)+|\B-\d+"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}]]+[#+]*|[[\p{{S}}%]--[`^|~]]"
)
_FORWARDED = r"^(?:[\s>]*(?:fwd?|re|aw|wg|rt|转发|回复)\s*:)+|(?m:^[ >]+)"
_SIGNATURE_LINE = r"\n--[ \r]*\n"
_SIGNATURE = (
    r"(sent from|sent via|get outlook|(best |kind |warm )?regards|best wishes|all the best|yours"
    r"|sincerely|cheers|(many )?thanks|thank you|谢 谢|发 自|来 自|此 致)( [^ ]+){0,40}$"
)
_NEGATIONS = _words(
    """not no never none nor without cannot cant dont doesnt didnt wont isnt arent wasnt werent
    hasnt havent shouldnt couldnt wouldnt non nicht kein keine nie pas jamais sans nunca sin não
    не нет 不 没 未 无 非 别"""
)
_FILLERS = _words(
    """a an the this that it its i im me my we you is are am was be been do does did have has can
    could would to of for in on at with and so just please hi hello there any some 的 了"""
)
_QUANTITIES = _words(
    """zero one two three four five six seven eight nine ten eleven twelve twenty hundred thousand
    million billion first second third last next monday tuesday wednesday thursday friday saturday
    sunday january february march april may june july august september october november december
    ii iii iv today tomorrow yesterday 零 一 二 两 三 四 五 六 七 八 九 十 百 千 万 亿"""
)
_POLES = _words(
    """up down in out on off to from before after more less over under above below high low higher
    lower min max minimum maximum buy sell add remove open close opened closed start stop enable
    disable enabled disabled increase decrease increased decreased rise fall rose fell win lose won
    lost good bad best worst true false left right accept reject accepted rejected approved declined
    涨 跌 升 降 增 减 买 卖 胜 负 高 低 上 下 男 女"""
)
_REVERSING = ("un", "de", "dis", "in", "im", "ir", "il", "non", "anti")
_DIGITS = re.compile(r"-?\d+|[#+]")


def plain(texts: pl.Series) -> pl.Series:
    """Lower-case words with a space between. Each character of an unspaced script is a word."""
    lower = texts.str.normalize("NFKC").str.to_lowercase()
    bare = lower.str.replace_all(_FORWARDED, "").str.replace_all("['’]", "")
    return bare.str.replace(_SIGNATURE_LINE, " regards ").str.extract_all(_WORD).list.join(" ")


def unsigned(texts: pl.Series) -> pl.Series:
    """`plain` texts without what may be a signature, which would outweigh a short message."""
    return texts.str.replace(f" {_SIGNATURE}", "")


@dataclass(frozen=True)
class Wording:
    counts: Mapping[str, int]  # how many texts have each word, if several do

    def are_copies(self, one: str, other: str, evidence: float) -> bool:
        """Of two `plain` texts, which share `evidence` phrases that are rare elsewhere."""
        words, other_words = one.split(), other.split()
        shortest = min(len(words), len(other_words))
        typos, cost = 0, 0.0
        only_here: Counter[str] = Counter()
        only_there: Counter[str] = Counter()
        for here, there, at_start, at_end in _differences(words, other_words):
            if (slips := self._typos(here, there, evidence)) is not None:
                typos += slips
                continue
            passage = [] if here and there else here or there
            if at_end and _is_signature(passage):
                continue
            if (at_start or at_end) and len(passage) > 2:
                if len(passage) > shortest:
                    return False
                cost += ADDED + AT_AN_END * (len(passage) - 1)
                continue
            here, there, slips = self._without_typos(here, there, evidence)
            if _contradict(here, there):
                return False
            typos += slips
            only_here.update(here)
            only_there.update(there)
        moved = (only_here & only_there).total()
        gone, new = only_here - only_there, only_there - only_here
        if shortest < SAFE_LENGTH and any(w in _NEGATIONS or _DIGITS.search(w) for w in gone + new):
            return False
        if shortest < SHORT and not _QUANTITIES.isdisjoint(gone + new):
            return False
        cost += ADDED * moved + _cost(list(gone.elements()), list(new.elements()))
        return cost <= evidence and typos * LETTERS_PER_TYPO <= min(len(one), len(other))

    def _typos(self, here: list[str], there: list[str], evidence: float) -> int | None:
        """The slips that turn some words into others, or None if they are different words."""
        one, other = "".join(here), "".join(there)
        if not (one and other) or _figures(here) != _figures(there):
            return None
        if one == other:
            return 0
        shorter, longer = sorted([one, other], key=len)
        allowed = 1 + (len(shorter) >= 6)
        slips = OSA.distance(one, other, score_cutoff=allowed)
        if slips > allowed or len(longer) < 2 or not longer[0].isalnum() or _is_unspaced(longer):
            return None
        if _contradict([one], [other]):
            return None
        if (one in _NEGATIONS) != (other in _NEGATIONS) and sorted(one) != sorted(other):
            return None
        rare, common = sorted(min(self.counts.get(w, 1) for w in side) for side in (here, there))
        is_misspelt = rare < COMMON or 100 * rare <= common
        needed = (TYPOS_OF_COMMON if common >= COMMON else TYPOS_OF_RARE)[slips - 1]
        return slips if is_misspelt and evidence >= needed else None

    def _without_typos(
        self, here: list[str], there: list[str], evidence: float
    ) -> tuple[list[str], list[str], int]:
        """What is left of two stretches once misspelt words have found their partners."""
        if len(here) * len(there) > 64:
            return here, there, 0
        unmatched, left, typos = [], list(there), 0
        for word in here:
            for partner in left:
                if (slips := self._typos([word], [partner], evidence)) is not None:
                    typos += slips
                    left.remove(partner)
                    break
            else:
                unmatched.append(word)
        return unmatched, left, typos


def _differences(
    one: list[str], other: list[str]
) -> Iterator[tuple[list[str], list[str], bool, bool]]:
    """The stretches between runs of equal words, and whether they begin or end the texts."""
    i = j = 0
    for run in Levenshtein.editops(one, other).as_matching_blocks():  # the last is empty
        if run.a > i or run.b > j:
            yield one[i : run.a], other[j : run.b], i == j == 0, run.size == 0
        i, j = run.a + run.size, run.b + run.size


def _cost(gone: list[str], new: list[str]) -> float:
    """A word that takes another's place changes the meaning more often than an added one."""
    fewer, more = sorted(([w for w in side if w not in _FILLERS] for side in (gone, new)), key=len)
    fillers = len(gone) + len(new) - len(fewer) - len(more)
    changes = sum(CHANGED_CHARACTER if _is_unspaced(word) else CHANGED for word in fewer)
    return changes + ADDED * (len(more) - len(fewer)) + FILLER * fillers


def _figures(words: list[str]) -> list[str]:
    return _DIGITS.findall(" ".join(words))


def _is_unspaced(word: str) -> bool:
    return "\u3040" <= word[0] <= "\u9fff"


def _is_signature(words: list[str]) -> bool:
    return bool(re.match(_SIGNATURE, " ".join(words)))


def _are_opposites(one: str, other: str) -> bool:
    stems = [{word, *(word.removeprefix(prefix) for prefix in _REVERSING)} for word in (one, other)]
    shares_stem = any(len(stem) > 3 for stem in stems[0] & stems[1])
    return {one, other} <= _POLES or (shares_stem and OSA.distance(one, other) > 1)


def _contradict(here: list[str], there: list[str]) -> bool:
    """Whether one number, day or direction has taken the place of another."""
    amounts = [{w for w in side if w in _QUANTITIES or _DIGITS.search(w)} for side in (here, there)]
    if amounts[0] - amounts[1] and amounts[1] - amounts[0]:
        return True
    return len(here) == len(there) == 1 and _are_opposites(here[0], there[0])
