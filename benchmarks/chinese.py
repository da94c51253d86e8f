"""Chinese words: people in novels, segmentation of news, and few labels on headlines.

NOVELS holds NAME.txt for any of the novels in `PEOPLE`, and SIGHAN is the folder `gold` of the
2005 bakeoff. The peers are jieba, with and without its guessing, and the rule of earlier models.
"""

import argparse
import lzma
import re
from collections import Counter
from collections.abc import Callable
from itertools import accumulate, pairwise
from pathlib import Path

import measure
import numpy as np
import polars as pl
import rjieba
from few_labels import draws, ours

import veclearn as vl
from veclearn.data.files import read_lines
from veclearn.data.text import tokenizers

Rule = Callable[[str], list[str]]
PEERS: dict[str, Rule] = {
    "Earlier rule": tokenizers.words,
    "jieba": lambda text: tokenizers.words(text, rjieba.cut),
    "jieba, no guessing": lambda text: tokenizers.words(text, lambda r: rjieba.cut(r, hmm=False)),
}
# A model wrote these lists from its knowledge of the novels. The 15 that occur most are scored.
PEOPLE = {
    "三国演义": (
        "玄德 孔明 曹操 关公 张飞 云长 吕布 刘备 孙权 赵云 司马懿 周瑜 魏延 袁绍 马超 姜维 "
        "黄忠 诸葛亮 马岱 庞德 孟获 刘表 夏侯惇 董卓 孙策 鲁肃 徐晃 关兴 张辽 司马昭 陆逊 "
        "邓艾 钟会 张郃 曹仁 曹洪 许褚 王平 李典 于禁 黄盖 司马师 曹真 高顺"
    ),
    "红楼梦": (
        "宝玉 贾母 凤姐 黛玉 袭人 王夫人 宝钗 贾政 贾琏 平儿 薛姨妈 探春 紫鹃 鸳鸯 湘云 李纨 "
        "贾珍 晴雯 尤氏 刘姥姥 邢夫人 薛蟠 香菱 麝月 贾蓉 贾赦 惜春 贾芸 雨村 芳官 妙玉 贾环 "
        "迎春 雪雁 莺儿 赵姨娘 宝蟾 秦钟 巧姐 薛蝌 尤二姐 司棋 秋纹 五儿 包勇 赖大"
    ),
    "水浒传": (
        "宋江 李逵 武松 林冲 吴用 卢俊义 戴宗 柴进 公孙胜 花荣 燕青 晁盖 杨志 石秀 鲁智深 "
        "王庆 秦明 呼延灼 史进 张顺 李俊 关胜 张清 杨雄 朱仝 王婆 西门庆 高太尉 雷横 刘唐 "
        "孙立 李应 时迁 解珍 解宝 朱贵 张横 王进 武大 施恩 董平 阮小七 周通 李忠"
    ),
    "射雕英雄传": (
        "郭靖 黄蓉 洪七公 欧阳锋 黄药师 周伯通 丘处机 欧阳克 梅超风 柯镇恶 裘千仞 杨康 "
        "成吉思汗 穆念慈 完颜洪烈 铁木真 朱聪 完颜康 彭连虎 陆冠英 拖雷 杨铁心 王处一 瑛姑 "
        "梁子翁 华筝 沙通天 一灯 韩小莹 马钰 包惜弱 傻姑"
    ),
    "钢铁是怎样炼成的": (
        "保尔 柯察金 丽达 冬妮亚 朱赫来 阿尔焦姆 谢廖沙 杜巴瓦 达雅 托卡列夫 潘克拉托夫 "
        "茨韦塔耶夫 奥库涅夫 安娜 维克托 阿基姆 瓦莉亚 莉莎 多林尼克 拉兹瓦利欣 戈卢勃 "
        "克利姆卡"
    ),
    "骆驼祥子": (
        "祥子 虎妞 刘四爷 曹先生 小福子 高妈 二强子 老程 阮明 夏太太 虎姑娘 小马儿 曹太太 "
        "孙侦探 杨太太 左先生 夏先生 张妈"
    ),
    "西遊記": (
        "行者 八戒 三藏 沙僧 唐僧 大聖 悟空 菩薩 如來 龍王 玉帝 太宗 老君 牛王 哪吒 觀音 猴王 "
        "悟淨 光蕊 伯欽 魏徵 二郎 木叉 羅剎"
    ),
    "官場現形記": (
        "賈大少爺 黃胖姑 陶子堯 胡統領 周老爺 刁邁彭 唐二亂子 黃道臺 趙溫 戴大理 瞿耐庵 "
        "湍制臺 余藎臣 尹子崇 時筱仁 羊統領 魏翩仞 錢典史 傅撫院 黑八哥 申守堯 隨鳳占 何藩臺 "
        "三荷包 梅颺仁 王慕善 文七爺 黃二麻子 童子良 舒軍門 仇五科 新嫂嫂 賈臬臺 莊大老爺 "
        "戴升 冒得官 單太爺 區奉仁 劉瞻光"
    ),
    "老殘遊記": (
        "老殘 人瑞 翠環 子平 翠花 許亮 東造 白公 剛弼 子謹 吳二 黃龍子 璵姑 賈魏氏 玉大人 "
        "老董 陶三 魏謙 紹殷 賈幹 于學禮 德慧生 逸雲 王二 于朝棟"
    ),
    "笑傲江湖": (
        "令狐冲 岳不群 林平之 岳灵珊 盈盈 田伯光 仪琳 任我行 向问天 左冷禅 余沧海 岳夫人 "
        "东方不败 林震南 方证 刘正风 劳德诺 黑白子 木高峰 祖千秋 陆大有 桃花仙 风清扬 冲虚 "
        "丹青生"
    ),
    "四世同堂": (
        "瑞宣 晓荷 瑞丰 大赤包 祁老人 东阳 招弟 韵梅 高第 瑞全 钱先生 白巡长 长顺 天佑 小崔 "
        "桐芳 金三爷 孙七 小顺儿 李四爷 丁约翰 野求 亦陀 小文 菊子"
    ),
    "白鹿原": (
        "白嘉轩 鹿子霖 黑娃 朱先生 鹿三 孝文 白灵 兆鹏 田福贤 小娥 冷先生 孝武 兆海 岳维山 "
        "仙草 孝义 朱白氏 白赵氏 贺耀祖 韩裁缝 郭举人"
    ),
    "白夜行": (
        "雪穗 桐原 笹垣 友彦 今枝 一成 江利子 典子 美佳 康晴 松浦 弥生子 正晴 奈美江 千都留 "
        "秋吉 高宫 筱冢 古贺 雄一 菊池 亮司 弘惠 绘里"
    ),
    "秦腔": (
        "夏天智 夏天义 白雪 夏风 君亭 四婶 上善 庆玉 秦安 夏雨 赵宏声 三踅 武林 丁霸槽 庆金 "
        "梅花 庆满 金莲 竹青 书正 雷庆 夏天礼 陈星 引生 二婶 中星 翠翠 黑娥"
    ),
}
VERBS = tuple("道曰说說笑问問叫听聽见見答喝想看")
GOLD = {
    "PKU": "pku_test_gold.utf8",
    "MSR": "msr_test_gold.utf8",
    "AS": "as_testing_gold.utf8",
    "CityU": "cityu_test_gold.utf8",
}


def fitted(texts: list[str]) -> vl.WordVectors:
    """How a text is cut does not depend on training, so there is next to none."""
    return vl.Word2Vec(8, epochs=1).fit(texts).vectors_


def people(rule: Rule, lines: list[str], names: list[str]) -> str:
    """The names that are a word at most of their mentions, and those with a verb on as a word."""
    text, counts = "\n".join(lines), Counter(word for line in lines for word in rule(line))
    top = sorted(names, key=text.count, reverse=True)[:15]

    def is_word(name: str) -> bool:
        """A mention at the end of a longer word, as after a surname, is whole too."""
        whole = sum(n for word, n in counts.items() if word.endswith(name))
        return counts[name] >= 5 and whole > text.count(name) / 2

    starts = tuple(name + verb for name in top for verb in VERBS)
    glued = [word for word, n in counts.items() if n >= 5 and word.startswith(starts)]
    return f"{sum(map(is_word, top))}, {len(glued)}"


def novels(folder: Path) -> None:
    measure.heading("Novel: people of 15, glued verbs", "veclearn", *PEERS)
    for title, names in PEOPLE.items():
        if (path := folder / f"{title}.txt").exists():
            lines = list(read_lines(path))
            rules = [fitted(lines).tokenize, *PEERS.values()]
            measure.row(title, *(people(rule, lines, names.split()) for rule in rules))


def f1(rule: Rule, gold: list[str]) -> float:
    """Over the stretches of Han characters, since the rule drops punctuation."""

    def spans(words: list[str]) -> set[tuple[int, int]]:
        return set(pairwise(accumulate(map(len, words), initial=0)))

    shared = total = 0
    for stretch in re.findall(r"[\u3400-\u9fff\s]+", "|".join(gold)):
        wanted, found = stretch.split(), rule("".join(stretch.split()))
        shared += len(spans(wanted) & spans(found))
        total += len(wanted) + len(found)
    return 2 * shared / total


def news(folder: Path, other: Rule) -> None:
    measure.heading("F1 on the second half", "Fitted on it", "Fitted on thucnews", *PEERS)
    for name, file in GOLD.items():
        lines = list(read_lines(folder / file))
        gold = lines[len(lines) // 2 :]
        own = fitted(["".join(line.split()) for line in gold]).tokenize
        measure.row(name, *(f1(rule, gold) for rule in [own, other, *PEERS.values()]))


def few_labels(texts: list[str], labels: np.ndarray) -> None:
    def score(tokenizer: str | Rule) -> float:
        models = [vl.Word2Vec(tokenizer=tokenizer, random_state=seed) for seed in range(3)]
        all_codes = [model.fit_transform(texts) for model in models]
        return float(np.mean([ours(c, labels, k) for c in all_codes for k in draws(labels, 5)]))

    measure.heading("5 labels a class", "veclearn", *PEERS)
    measure.row("thucnews", *map(score, ["words", *PEERS.values()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--novels", type=Path)
    parser.add_argument("--sighan", type=Path)
    given = parser.parse_args()
    table = pl.read_csv(lzma.decompress((given.data / "texts/thucnews.csv.xz").read_bytes()))
    headlines = table["text"].to_list()
    if given.novels:
        novels(given.novels)
    if given.sighan:
        news(given.sighan, fitted(headlines).tokenize)
    few_labels(headlines, table["label"].rank("dense").to_numpy().astype(int))


if __name__ == "__main__":
    main()
