"""Small data sets whose right answers are known."""

import base64
import json
import re
import zlib

import numpy as np
import polars as pl
from scipy import ndimage

from veclearn.data.images.files import read_pictures
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.text import corpus

TOPICS = {
    "animals": ["cat", "dog", "horse", "sheep", "goat", "rabbit", "mouse", "tiger"],
    "colours": ["red", "green", "blue", "yellow", "purple", "orange", "black", "white"],
    "tools": ["hammer", "saw", "drill", "wrench", "chisel", "pliers", "file", "clamp"],
    "fruit": ["apple", "pear", "plum", "cherry", "mango", "lemon", "grape", "melon"],
}


def topic_texts(n=2000, seed=0, topics=TOPICS):
    """Lines whose words all come from one topic, and each line's topic."""
    rng = np.random.default_rng(seed)
    names = rng.choice(list(topics), n).tolist()
    return [" ".join(rng.choice(topics[name], 10)) for name in names], names


def topic_purity(vectors):
    """The share of nearest words that have the right topic: about 0.23 by chance."""
    hits = [
        near.word in words
        for words in TOPICS.values()
        for word in words
        for near in vectors.similar(word, 5)
    ]
    return np.mean(hits)


def orchard(n=120, seed=0):
    """A table with every kind of column."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n)
    height = 2 + kind + rng.normal(0, 0.2, n)
    return pl.DataFrame(
        {
            "tree": [f"T{i:03}" for i in range(n)],
            "variety": np.array(["Bramley", "Comice", "Reine-Claude dorée"])[kind],
            "height": height.round(2),
            "crop": (1000 * height + rng.normal(0, 60, n)).round(1),
            "grafted": kind > 0,
            "planted": np.datetime64("2001-01-13") + rng.integers(4000, size=n),
        }
    )


def blobs(sizes=(150, 150, 150), width=12, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.random.default_rng(99).normal(0, 2.5, (len(sizes), width))
    return centres[labels] + rng.normal(size=(len(labels), width)), labels


def scenes(n=8, side=64, seed=0, channels=0):
    """8-bit images of smooth patches with sharp borders."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(n, side, side, channels or 1)), (0, 6, 6, 0))
    images = (
        np.rint(128 + 45 * np.sign(fields) + 18 * fields / fields.std())
        .clip(0, 255)
        .astype(np.uint8)
    )
    return images if channels else images[..., 0]


def with_noise(images, sigma, seed=1):
    noise = np.random.default_rng(seed).normal(0, sigma, images.shape)
    return np.rint(images + noise).clip(0, 255).astype(np.uint8)


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((np.asarray(a, float) - b) ** 2))


def page_data(html):
    return json.loads(re.search('application/json">(.*?)</script>', html, re.S)[1])


def unpacked(packed):
    """An array of a map page's data."""
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["bytes"])), np.uint8)
    size = np.dtype(packed["type"]).itemsize
    return planes.reshape(size, -1).T.copy().view(packed["type"]).ravel()


CHINESE_NAMES = ["邵蕴", "茨威格娃", "芷蘅"]


def chinese_story(names=(*CHINESE_NAMES, "贾政"), n=600, seed=0):
    """Lines in which people speak, and are spoken of."""
    rng = np.random.default_rng(seed)
    verbs = "看见 寻找 想起 等待 告诉 帮助 离开 遇到 相信 感谢 拜访 邀请".split()  # noqa: SIM905
    nouns = "朋友 老师 母亲 客人 医生 邻居 孩子 商人 学生 将军 和尚 农民".split()  # noqa: SIM905
    times = ["今天", "昨天", "后来", "忽然", "已经", "终于", "常常", "于是"]
    forms = (
        "{t}{a}道：{n}{v}{b}。",
        "{n}{v}{a}道：{t}{v}{m}。",
        "{a}{v}{n}，{m}{t}道：{b}{t}{v}{m}。",
    )
    pools = {"a": names, "b": names, "n": nouns, "m": nouns, "v": verbs, "t": times}
    return [
        forms[i % 3].format(**{key: rng.choice(pool) for key, pool in pools.items()})
        for i in range(n)
    ]


def read_corpus(data, encoding=None, **options):
    return corpus.read_corpus(open_texts(data, Reading(encoding)), **options)


def striped_stack(seed=0):
    """Six noisy shots of one scene, with stripes down the columns and a few hot pixels."""
    rng = np.random.default_rng(seed)
    shots = scenes(1, 96) + rng.normal(0, 5, (6, 96, 96)) + rng.normal(0, 8, (6, 1, 96))
    return np.where(rng.random(shots.shape) < 0.003, 500, shots)


def read_picture(path):
    """The frames of a file whose pages are all alike."""
    (picture,) = read_pictures(path)
    return picture
