"""Before adapting, codes are those of transformers and sentence-transformers."""

from pathlib import Path

import numpy as np
import pytest
import samples
import tiny_models
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from tiny_models import WIDTH, write_json

import veclearn as vl
from veclearn.errors import InputError
from veclearn.models.encoder import choice
from veclearn.models.encoder.network import Machine
from veclearn.neighbours import unit
from veclearn.networks.transformer import Eager

TEXTS = ["Cat", "a red apple and a plum.", "the zebra saw 3 hammers", " ".join(tiny_models.WORDS)]
SHAPE = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 4}
FAMILIES = ["bert", "roberta", "xlm-roberta", "camembert", "distilbert", "mpnet"]


def cosines(first, second):
    return np.einsum("ij,ij->i", unit(np.asarray(first)), unit(np.asarray(second)))


def randomised(model):
    """So that every bias, scale and position matters, as none does in a new model."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            size = 2 if "relative" in name else 0.2
            weight += size * torch.randn(weight.shape, generator=generator)
    return model.eval()


def published_text_model(family, auto=transformers.AutoModel, dtype=torch.float32):
    tokenizer = tiny_models.tokenizer()
    sizes = {"vocab_size": tokenizer.get_vocab_size(), "max_position_embeddings": 66}
    config = transformers.AutoConfig.for_model(
        family, intermediate_size=48, hidden_dim=48, pad_token_id=1, **SHAPE, **sizes
    )
    randomised(auto.from_config(config)).to(dtype).save_pretrained("model")
    fast = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="[PAD]",
        sep_token="[SEP]",
        cls_token="[CLS]",
        model_max_length=64,
    )
    fast.save_pretrained("model")


def add_modules(pooling, *more):
    kinds = [("Transformer", ""), ("Pooling", "1_Pooling"), *more]
    modules = [
        {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for i, (kind, path) in enumerate(kinds)
    ]
    write_json("model/modules.json", modules)
    write_json("model/1_Pooling/config.json", {"word_embedding_dimension": WIDTH} | pooling)


def assert_agrees_on_texts(**encode_options):
    theirs = SentenceTransformer("model", device="cpu").float().encode(TEXTS, **encode_options)
    model = vl.Encoder(start_from="model", device="cpu").fit(TEXTS)
    assert cosines(model.transform(TEXTS), theirs).min() > 0.997
    assert cosines(model.transform(TEXTS), np.roll(theirs, 1, axis=0)).min() < 0.99
    return model


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_of_text_models(family):
    published_text_model(family)
    network = assert_agrees_on_texts().coder_.pretrained.network
    assert network.body.weights["0.query.weight"].dtype == np.int8
    ids = np.arange(4, 84).reshape(2, 40)
    in_pytorch = Eager(network.body.weights, torch.device("cpu")).compile(network.body.forward)(ids)
    in_onnx = network.runner(Machine("cpu", 1)).states(ids)
    assert cosines(in_pytorch.reshape(80, -1), in_onnx.reshape(80, -1)).min() > 0.99


def test_a_model_saved_with_a_head_and_in_bfloat16():
    published_text_model("xlm-roberta", transformers.AutoModelForMaskedLM, torch.bfloat16)
    assert_agrees_on_texts()


@pytest.mark.parametrize(
    "modes",
    [
        ["cls_token"],
        ["max_tokens"],
        ["lasttoken"],
        ["weightedmean_tokens"],
        ["cls_token", "mean_sqrt_len_tokens"],
    ],
    ids="+".join,
)
def test_the_models_own_pooling(modes):
    published_text_model("bert")
    add_modules({"pooling_mode_mean_tokens": False} | {f"pooling_mode_{m}": True for m in modes})
    assert_agrees_on_texts()


def test_a_folder_that_sentence_transformers_saves_today_with_a_dense_layer():
    published_text_model("bert")
    add_modules({"pooling_mode": "cls"}, ("Dense", "2_Dense"))
    activation = "torch.nn.modules.activation.Tanh"
    sizes = {"in_features": WIDTH, "out_features": 12, "bias": True}
    write_json("model/2_Dense/config.json", sizes | {"activation_function": activation})
    rng = np.random.default_rng(0)
    layer = {"linear.weight": rng.normal(0, 0.2, (12, WIDTH)), "linear.bias": rng.normal(size=12)}
    tiny_models.safetensors.numpy.save_file(layer, "model/2_Dense/model.safetensors")
    SentenceTransformer("model", device="cpu").save("saved")
    Path("model").rename("earlier"), Path("saved").rename("model")
    assert assert_agrees_on_texts().transform(["cat"]).shape == (1, 12)


@pytest.mark.parametrize("include_prompt", [True, False])
def test_the_models_own_prompts(include_prompt):
    published_text_model("bert")
    add_modules({"pooling_mode": "mean", "include_prompt": include_prompt})
    prompts = {"query": "query: ", "document": "a file: "}
    write_json("model/config_sentence_transformers.json", {"prompts": prompts})
    model = assert_agrees_on_texts(prompt_name="document")
    theirs = SentenceTransformer("model", device="cpu")
    without_the_word = TEXTS[:3]  # which would lift a text above its cosine
    wanted = cosines(theirs.encode_query(["dog"] * 3), theirs.encode_document(without_the_word))
    found = vl.find_similar(model, "dog", without_the_word).sort("item")["similarity"]
    np.testing.assert_allclose(found, wanted, atol=0.02)


def test_the_prefix_that_only_a_card_states():
    published_text_model("bert")
    Path("model/README.md").write_text(
        'Each input text should start with "query: " or "passage: ".'
    )
    assert_agrees_on_texts(prompt="query: ")


@pytest.mark.parametrize("family", ["dinov2", "vit"])
def test_each_family_of_image_models(family):
    side = 72 if family == "dinov2" else 32  # whose positions must then be resampled
    config = transformers.AutoConfig.for_model(
        family, intermediate_size=48, image_size=side, patch_size=8, **SHAPE
    )
    theirs = randomised(transformers.AutoModel.from_config(config))
    theirs.save_pretrained("model")
    processor = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
    if family == "dinov2":
        crop = {"height": 32, "width": 32}
        processor = transformers.BitImageProcessorPil(size={"shortest_edge": 40}, crop_size=crop)
    processor.save_pretrained("model")
    scenes = samples.scenes(3, 96, channels=3)
    images = [
        Image.fromarray(pixels) for pixels in (scenes[0], scenes[1, :57], scenes[2, :20, :25])
    ]
    with torch.no_grad():
        wanted = theirs(**processor(images, return_tensors="pt")).last_hidden_state[:, 0]
    found = vl.Encoder(start_from="model", device="cpu").fit_transform(images)
    assert cosines(found, wanted).min() > 0.995 > cosines(found, wanted.roll(1, 0)).max()


def test_the_english_default_as_it_is_published():
    messages = [
        "My card was swallowed by the cash machine",
        "The ATM kept my debit card",
        "Thanks a lot!",
    ]
    try:
        model = vl.Encoder(device="cpu").fit(messages)
    except InputError as error:
        if "Cannot download" not in str(error):
            raise
        pytest.skip("the hub cannot be reached")
    name, revision = choice.ENGLISH.split("@")
    assert (vl.describe(model)["pretrained"], vl.describe(model)["revision"]) == (name, revision)
    folder = choice.find_folder(choice.ENGLISH, print).path
    codes = model.transform(messages)
    assert cosines(codes, SentenceTransformer(str(folder)).encode(messages)).min() > 0.99
    assert codes[0] @ codes[1] > 0.5 > 0.2 > codes[0] @ codes[2]
