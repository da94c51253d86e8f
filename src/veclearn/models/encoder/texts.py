"""A pretrained text model, with the pooling, prefixes and length that its publisher gave it."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from more_itertools import chunked

from veclearn import store
from veclearn.data.source import Source
from veclearn.data.text.source import Texts
from veclearn.data.text.tokenizers import words
from veclearn.machine import Threads
from veclearn.models.encoder.architectures import first_position, text_transformer
from veclearn.models.encoder.folder import SAFETENSORS, Folder
from veclearn.models.encoder.inputs import Job, named_jobs
from veclearn.models.encoder.network import Machine, Network
from veclearn.models.encoder.passages import Passage, PassageReader
from veclearn.neighbours import unit

LONGEST_WINDOW = 8192
# Few enough for a batch's activations to stay in a core's cache, and enough to fill a GPU.
TOKENS_ON_A_CORE, TOKENS_ON_A_GPU = 256, 2**15
# As sentence-transformers once named them, and in the order in which it joins them.
_POOLINGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
# An English vocabulary holds more than this share of the words of English, even with jargon.
_ENGLISH_SHARE, _FEWEST_WORDS = 0.6, 20
_FOREIGN = (
    "Many of these words are not English, and this encoder knows nothing else. "
    "Fit one on texts like these."
)
_ITEM_PROMPTS = ("document", "passage", "corpus")


@dataclass(frozen=True)
class TextNetwork:
    network: Network
    tokenizer: np.ndarray  # its tokenizer.json, compressed
    window: int  # in tokens
    lower_case: bool
    prefix: str
    query_prefix: str
    pooling: list[str]
    pools_prefix: bool
    activations: list[str]  # of the dense layers after the pooling: "Tanh" or "Identity"
    dense: dict[str, np.ndarray]
    knows_only_english: bool = False

    @classmethod
    def from_folder(cls, folder: Folder) -> Self:
        weights = folder.choose_weights()
        if not folder.has("tokenizer.json"):
            raise folder.refusal("has no tokenizer.json, so its texts cannot be cut")
        pooling, activations, dense = _modules(folder)
        if weights == SAFETENSORS:
            network = Network(text_transformer(folder.config, folder.tensors()))
        else:
            network = Network(np.fromfile(folder.path / weights, np.uint8))
        definition = (folder.path / "tokenizer.json").read_bytes()
        return cls(
            network,
            np.frombuffer(zlib.compress(definition, 1), np.uint8),
            _window(folder),
            bool(folder.settings("sentence_bert_config.json").get("do_lower_case")),
            *_prefixes(folder),
            _pooling_modes(pooling),
            pooling.get("include_prompt", True),
            activations,
            dense,
        )

    @cached_property
    def reader(self) -> PassageReader:
        return PassageReader(
            zlib.decompress(self.tokenizer.data).decode(), self.window, self.lower_case
        )

    def for_queries(self) -> Self:
        return self if self.query_prefix == self.prefix else replace(self, prefix=self.query_prefix)

    def jobs(self, source: Source, machine: Machine) -> Iterator[Job]:
        for texts, names in named_jobs(cast(Texts, source), self.network.on_gpu(machine)):
            if (
                self.knows_only_english
                and _FOREIGN not in source.remarks
                and self._are_foreign(texts)
            ):
                source.remarks.append(_FOREIGN)
            yield texts, names

    def _are_foreign(self, texts: Sequence[str]) -> bool:
        found = words(" ".join(text[:1000] for text in texts[:200]))
        spelled = [word for word in found if word.isalpha()]
        known = sum(self.reader.tokenizer.token_to_id(word) is not None for word in spelled)
        is_enough = len(spelled) >= _FEWEST_WORDS or (not known and not "".join(spelled).isascii())
        return is_enough and known < _ENGLISH_SHARE * len(spelled)

    def own_codes(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def outputs(self, texts: Sequence[str], machine: Machine) -> np.ndarray:
        """Unit vectors, or zeros for a text with no known token. Passages count by their length."""
        distinct = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        passages = self.reader.passages(list(distinct), self.prefix)
        vectors = self._of_passages(passages, machine)
        sums = np.zeros((len(distinct), vectors.shape[1]), np.float32)
        for passage, vector in zip(passages, vectors, strict=True):
            sums[passage.text] += passage.known * vector
        return unit(sums)[[distinct[text] for text in texts]]

    def _of_passages(self, passages: list[Passage], machine: Machine) -> np.ndarray:
        runner = self.network.runner(machine)
        skipped = (
            self.reader.overhead(self.prefix) - 1 if self.prefix and not self.pools_prefix else 0
        )

        def encode(ids: list[list[int]]) -> np.ndarray:
            return unit(
                self._projected(self._pooled(runner.states(np.array(ids, np.int64)), skipped))
            )

        if not passages:
            return encode([[0] * (skipped + 1)])[:0]  # which has the right width
        by_length = defaultdict(list)
        for number, passage in enumerate(passages):
            by_length[len(passage.ids)].append(number)
        tokens = TOKENS_ON_A_GPU if runner.on_gpu else TOKENS_ON_A_CORE
        batches = [
            batch
            for length, numbers in by_length.items()
            for batch in chunked(numbers, max(1, tokens // length))
        ]
        with Threads(machine.n_threads) as threads:
            ids = ([passages[number].ids for number in batch] for batch in batches)
            vectors = np.concatenate(list(threads.map(encode, ids)))
        return vectors[np.argsort(np.concatenate(batches))]

    def _pooled(self, states: np.ndarray, skipped: int) -> np.ndarray:
        own = states[:, skipped:]
        places = np.arange(skipped, states.shape[1], dtype=np.float32)[:, None] + 1
        ways = {
            "cls": lambda: own[:, 0],
            "max": lambda: own.max(axis=1),
            "mean": lambda: own.mean(axis=1),
            "mean_sqrt_len_tokens": lambda: own.sum(axis=1) / own.shape[1] ** 0.5,
            "weightedmean": lambda: (own * places).sum(axis=1) / places.sum(),
            "lasttoken": lambda: own[:, -1],
        }
        return np.hstack([ways[mode]() for mode in self.pooling])

    def _projected(self, vectors: np.ndarray) -> np.ndarray:
        for layer, activation in enumerate(self.activations):
            vectors = vectors @ self.dense[f"{layer}.weight"].T + self.dense.get(f"{layer}.bias", 0)
            vectors = np.tanh(vectors) if activation == "Tanh" else vectors
        return vectors

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        shape, weights = self.network.to_saved()
        meta = {
            "network": shape,
            "window": self.window,
            "lower_case": self.lower_case,
            "prefix": self.prefix,
            "query_prefix": self.query_prefix,
            "pooling": self.pooling,
            "pools_prefix": self.pools_prefix,
            "activations": self.activations,
            "knows_only_english": self.knows_only_english,
        }
        arrays = store.prefixed("network", weights) | store.prefixed("dense", self.dense)
        return meta, arrays | {"tokenizer": self.tokenizer}

    @classmethod
    def from_saved(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(
            Network.from_saved(meta["network"], store.part("network", arrays)),
            arrays["tokenizer"],
            meta["window"],
            meta["lower_case"],
            meta["prefix"],
            meta["query_prefix"],
            meta["pooling"],
            meta["pools_prefix"],
            meta["activations"],
            store.part("dense", arrays),
            meta["knows_only_english"],
        )


def _modules(folder: Folder) -> tuple[dict[str, Any], list[str], dict[str, np.ndarray]]:
    """The settings of the pooling, and the activations and weights of the layers after it."""
    pooling: dict[str, Any] = {}
    activations: list[str] = []
    dense: dict[str, np.ndarray] = {}
    for module in folder.settings("modules.json"):
        package, _, kind = module["type"].rpartition(".")
        is_known = kind in ("Transformer", "Pooling", "Dense", "Normalize")
        if not (is_known and package.startswith("sentence_transformers")):
            raise folder.refusal(f"has the module {module['type']}, which veclearn does not run")
        if kind in ("Transformer", "Normalize"):
            continue
        if not re.fullmatch(r"\w[\w-]*", module["path"]):
            raise folder.refusal(f"has a module outside its own folders, at {module['path']}")
        file = f"{module['path']}/config.json"
        if not folder.has(file):
            raise folder.refusal(f"lacks {file}", "Download all of it")
        settings = folder.settings(file)
        if kind == "Pooling":
            pooling = settings
            continue
        activation = settings["activation_function"].rpartition(".")[2]
        file = f"{module['path']}/{SAFETENSORS}"
        if activation not in ("Tanh", "Identity") or not folder.has(file):
            raise folder.refusal(f"has a dense layer with {activation} or without {file}")
        layer = folder.tensors(file)
        for part in ["weight", "bias"] if "linear.bias" in layer else ["weight"]:
            dense[f"{len(activations)}.{part}"] = layer[f"linear.{part}"]
        activations.append(activation)
    return pooling, activations, dense


def _pooling_modes(settings: dict[str, Any]) -> list[str]:
    named = settings.get("pooling_mode") or []
    ticked = [mode for key, mode in _POOLINGS.items() if settings.get(f"pooling_mode_{key}")]
    return ([named] if isinstance(named, str) else named) or ticked or ["mean"]


def _window(folder: Folder) -> int:
    stated = folder.settings("sentence_bert_config.json").get("max_seq_length")
    stated = stated or folder.settings("tokenizer_config.json").get("model_max_length")
    positions = folder.config.get("max_position_embeddings", 512) - first_position(folder.config)
    return int(min(stated or positions, positions, LONGEST_WINDOW))


def _prefixes(folder: Folder) -> tuple[str, str]:
    """For items and for queries. The E5 models state theirs only on their card."""
    settings = folder.settings("config_sentence_transformers.json")
    prompts = {name: text for name, text in (settings.get("prompts") or {}).items() if text}
    card = (folder.path / "README.md").read_bytes() if folder.has("README.md") else b""
    if not prompts and b'should start with "query: " or "passage: "' in card:
        return "query: ", "query: "  # which it advises where codes are features
    names = (settings.get("default_prompt_name"), *_ITEM_PROMPTS)
    prefix = next((prompts[name] for name in names if name in prompts), "")
    return prefix, prompts.get("query", prefix)
