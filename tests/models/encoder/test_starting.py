"""Which pretrained model a fit starts from, and which it refuses."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy
import samples
import tiny_models
from onnx import TensorProto, helper, numpy_helper
from tiny_models import write_json

import veclearn as vl
from veclearn.errors import InputError
from veclearn.models.encoder import choice

TEXTS = ["cat dog", "red and green", "a hammer"]
DENSE = {"type": "sentence_transformers.models.Dense"}
ENGLISH = [f"My parcel number {n} has not arrived and I would like a refund" for n in range(40)]
JARGON = ["NullPointerException in Hibernate DAO", "svn diff xargs", "404", "OK thanks"]
GERMAN = ["Meine Karte funktioniert nicht", "Wo ist mein Paket?", "Ich möchte das Geld zurück"]


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (ENGLISH + JARGON, "english"),
        (["ok", "pizza", "no signal", "yoga mat", "red shoes", "thank you"], "english"),
        (["Drucker defekt", "Passwort vergessen", "kein Empfang"], "multilingual"),
        (ENGLISH + GERMAN, "multilingual"),
        (["我的卡 red"], "multilingual"),
    ],
)
def test_the_language_chooses_the_model_and_is_named(texts, wanted, tiny_defaults):
    reports = []
    model = vl.Encoder().fit(texts, progress=reports.append)
    assert vl.describe(model)["pretrained"] == wanted
    assert any(f"starting from {wanted}" in (report.note or "") for report in reports)


def test_an_english_encoder_says_when_it_meets_another_language(tiny_defaults, cli):
    Path("known.txt").write_text("\n".join(f"a {word} and a cat" for word in tiny_models.WORDS))
    Path("german.txt").write_text("\n".join(GERMAN * 5), "utf-8")
    vl.Encoder().fit(ENGLISH).save("m")
    cli("embed", "m", "known.txt", "-o", "codes.npy")
    assert "not English" not in cli.err
    cli("embed", "m", "german.txt", "-o", "codes.npy")
    assert cli.err.count("not English") == 1
    reports = []
    vl.load("m").transform(GERMAN * 5, progress=reports.append)
    assert "not English" in reports[-1].note
    cli("similar", "m", "señor", "--in", "known.txt")
    assert cli.err.count("not English") == 1


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"model_type": "gpt2"}, "'gpt2'"),
        ({"hidden_act": "relu"}, "hidden_act 'relu'"),
        ({"auto_map": {"AutoModel": "modelling.Mine"}}, "Python code"),
        ({"num_hidden_layers": 2}, "lacks 'encoder.layer.1"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(config, named):
    folder = tiny_models.text_model("model", **config)
    (folder / "modelling.py").write_text("open('ran', 'w')")
    with pytest.raises(InputError, match=named):
        vl.Encoder(start_from=folder).fit(TEXTS)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "pickles"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut short"), "cannot be read"),
        (lambda f: (f / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "damaged config.json"),
        (lambda f: write_json(f / "modules.json", [{"type": "mine.Pooling"}]), "mine.Pooling"),
        (lambda f: write_json(f / "modules.json", [DENSE | {"path": "../other"}]), "outside"),
        (lambda f: (f / "model.safetensors").rename(f / "model.safetensors.index.json"), "several"),
    ],
)
def test_a_folder_that_lacks_something_is_one_line(damage, named, cli):
    damage(tiny_models.text_model("model"))
    Path("texts.txt").write_text("\n".join(TEXTS))
    assert named in cli.fails("fit", "encoder", "texts.txt", "--from", "model", "-o", "m")


def test_a_model_for_the_other_kind_of_data_is_refused():
    with pytest.raises(InputError, match="reads images, and the input is texts"):
        vl.Encoder(start_from=tiny_models.image_model("images")).fit(TEXTS)
    with pytest.raises(InputError, match="reads texts, and the input is images"):
        vl.Encoder(start_from=tiny_models.text_model("texts")).fit(samples.scenes(2))


@pytest.mark.parametrize(
    "path", ["./gone", "here/gone", "here/file", "m.safetensors", Path("gone")]
)
def test_a_mistyped_path_is_not_looked_for_on_the_hub(path):
    Path("here").mkdir()
    Path("here/file").touch()
    with pytest.raises(InputError, match="neither a folder nor a model's name"):
        vl.Encoder(start_from=path).fit(TEXTS)


def test_without_the_network_the_error_says_how_to_bring_a_folder():
    """Neither what another library left in the cache nor a folder of the owner's name is used."""
    name, revision = choice.ENGLISH.split("@")
    tiny_models.text_model(f"cache/models--{name.replace('/', '--')}/snapshots/{revision}")
    Path(name).parent.mkdir()
    Path("texts.txt").write_text("\n".join(ENGLISH))
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "cache"}
    command = [sys.executable, "-m", "veclearn", "fit", "encoder", "texts.txt", "-o", "m"]
    done = subprocess.run(command, env=offline, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert f"hf download {name} --revision {revision}" in line and "--from FOLDER" in line


def test_a_model_with_huge_activations_stays_in_32_bits():
    folder = tiny_models.text_model("model")
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    weights["encoder.layer.0.intermediate.dense.bias"][0] = 1e4
    weights["encoder.layer.0.output.dense.weight"] *= 20
    weights["encoder.layer.0.output.dense.weight"][:, 0] = 0
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    vl.Encoder(start_from=folder).fit(samples.topic_texts(5)[0]).save("m")
    assert vl.load("m").coder_.pretrained.network.body.weights["0.contract.weight"].dtype == "f4"


def published_graph(**saving):
    """A model of an unknown architecture, whose states are rows of a table."""
    folder = tiny_models.text_model("model", model_type="novel")
    table = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [None, None])
        for name in ("input_ids", "attention_mask")
    ]
    node = helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])
    output = helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)
    graph = helper.make_graph(
        [node], "g", inputs, [output], [numpy_helper.from_array(table, "table")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (folder / "onnx").mkdir()
    onnx.save(model, folder / "onnx/model.onnx", **saving)
    return table


def test_a_publishers_onnx_file_runs_what_our_graph_cannot_and_is_saved():
    table = published_graph()
    vl.Encoder(start_from="model").fit(TEXTS).save("m")
    Path("model").rename("gone")
    wanted = table[tiny_models.tokenizer().encode("cat dog").ids].mean(axis=0)
    np.testing.assert_allclose(
        vl.load("m").transform(TEXTS)[0], wanted / np.linalg.norm(wanted), 1e-5
    )


def test_a_graph_that_would_read_other_files_is_refused():
    published_graph(save_as_external_data=True, location="weights")
    with pytest.raises(InputError, match="other files"):
        vl.Encoder(start_from="model").fit(TEXTS)


def run_without(modules, code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    return subprocess.run([sys.executable, "-c", hide + code], capture_output=True, text=True)


def test_the_extra_alone_runs_it_with_telemetry_off():
    tiny_models.text_model("model")
    done = run_without(
        ["torch", "transformers", "sentence_transformers"],
        "import os, veclearn as vl; os.environ.pop('ORT_DISABLE_TELEMETRY', 0)\n"
        "print(vl.Encoder(start_from='model').fit_transform(['cat']).shape, "
        "os.environ['ORT_DISABLE_TELEMETRY'])",
    )
    assert (done.stdout, done.stderr) == ("(1, 32) 1\n", "")


def test_without_the_extra_only_a_static_model_runs():
    folder, texts = tiny_models.text_model("model"), samples.topic_texts(60)[0]
    vl.Encoder(start_from=folder, static=True).fit(texts).save("static")
    vl.Encoder(start_from=folder).fit(texts).save("whole")
    done = run_without(
        ["onnx", "onnxruntime", "tokenizers", "huggingface_hub", "ml_dtypes"],
        "import veclearn as vl; print(vl.load('static').transform(['cat']).shape)\n"
        "vl.load('whole')",
    )
    assert done.stdout == "(1, 32)\n" and "veclearn[encoder]" in done.stderr.splitlines()[-1]
