"""Folders that are laid out as published models are, with small random weights."""

import json
import string
from pathlib import Path

import numpy as np
import safetensors.numpy
import samples
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

WIDTH, WINDOW = 32, 64
SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
WORDS = [word for words in samples.TOPICS.values() for word in words] + ["a", "and", "query", "."]
_SHAPE = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}


def tokenizer():
    """It knows the topics' words, and spells other Latin ones letter by letter."""
    letters = string.ascii_lowercase + string.digits
    tokens = dict.fromkeys([*SPECIAL, *WORDS, *letters, ":", *(f"##{c}" for c in letters)])
    made = Tokenizer(models.WordPiece({t: i for i, t in enumerate(tokens)}, unk_token="[UNK]"))
    made.normalizer = normalizers.BertNormalizer()
    made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    made.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    made.enable_truncation(8)  # as published files often have it, though the model takes more
    return made


class _Weights(dict):
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def random(self, name, *shape, size=1.0):
        self[name] = self.rng.normal(0, size, shape).astype(np.float32)

    def linear(self, *names):
        for name in names:
            self.random(f"{name}.weight", WIDTH, WIDTH, size=0.1)
            self.random(f"{name}.bias", WIDTH, size=0.02)

    def norm(self, *names):
        for name in names:
            self[f"{name}.weight"] = np.ones(WIDTH, np.float32)
            self.random(f"{name}.bias", WIDTH, size=0.02)

    def save(self, folder, config):
        folder.mkdir(parents=True, exist_ok=True)
        safetensors.numpy.save_file(dict(self), folder / "model.safetensors")
        write_json(folder / "config.json", _SHAPE | config)


def write_json(path, content):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(content))


def text_model(folder, **config):
    folder, weights, layer = Path(folder), _Weights(), "encoder.layer.0"
    weights.random("embeddings.word_embeddings.weight", tokenizer().get_vocab_size(), WIDTH)
    weights.random("embeddings.position_embeddings.weight", WINDOW, WIDTH, size=0.1)
    weights.linear(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
    weights.linear(
        *(f"{layer}.{part}.dense" for part in ("attention.output", "intermediate", "output"))
    )
    weights.norm(
        *(
            f"{part}.LayerNorm"
            for part in ("embeddings", f"{layer}.attention.output", f"{layer}.output")
        )
    )
    weights.save(folder, {"model_type": "bert", "max_position_embeddings": WINDOW} | config)
    tokenizer().save(str(folder / "tokenizer.json"))
    return folder


def image_model(folder):
    folder, weights, layer = Path(folder), _Weights(), "encoder.layer.0"
    weights.random("embeddings.patch_embeddings.projection.weight", WIDTH, 3, 8, 8, size=0.1)
    weights.random("embeddings.patch_embeddings.projection.bias", WIDTH, size=0.1)
    weights.random("embeddings.position_embeddings", 1, 17, WIDTH, size=0.1)
    weights.random("embeddings.cls_token", 1, 1, WIDTH, size=0.1)
    weights.linear(*(f"{layer}.attention.attention.{part}" for part in ("query", "key", "value")))
    weights.linear(
        *(f"{layer}.{part}" for part in ("attention.output.dense", "mlp.fc1", "mlp.fc2"))
    )
    weights.norm("layernorm", f"{layer}.norm1", f"{layer}.norm2")
    weights.save(folder, {"model_type": "dinov2", "patch_size": 8})
    steps = {"size": {"shortest_edge": 32}, "do_center_crop": True, "crop_size": 32}
    write_json(folder / "preprocessor_config.json", steps | {"image_mean": 0.5, "image_std": 0.25})
    return folder
