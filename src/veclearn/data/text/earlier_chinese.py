"""How Chinese is cut without a lexicon. Models that hold none depend on every cut."""

import functools

# The surnames of two characters.
_SURNAMES = "诸葛 司马 夏侯 欧阳 上官 公孙 太史 皇甫 司徒 东方 慕容 令狐 尉迟 宇文 长孙"


def cut(run: str) -> list[str]:
    import rjieba

    # Its guessing of unknown words (hmm) glues names to what follows them.
    return [part for word in rjieba.cut(run, hmm=False) for part in unglued(word)]


@functools.lru_cache(2**17)
def unglued(word: str) -> tuple[str, ...]:
    """jieba's dictionary lists many a name with the verb or particle that often follows it."""
    import rjieba

    def is_name(text: str) -> bool:
        return [tag[:2] for _, tag in rjieba.tag(text, hmm=False)] == ["nr"]

    glued = len(word) == 3 and word[:2] not in _SURNAMES and is_name(word) and is_name(word[:2])
    return (
        (word[:2], word[2]) if glued and rjieba.tag(word[2], hmm=False)[0][1][0] != "n" else (word,)
    )
