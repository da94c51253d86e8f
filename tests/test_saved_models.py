"""Models saved by every format version keep opening, and give the answers that they gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import samples

import veclearn as vl
from veclearn import store
from veclearn.errors import InputError
from veclearn.models.methods import _CLASSES

FIXTURES = Path(__file__).parent / "fixtures"
TEXTS = ["cat dog", "a snow leopard saw hammers"]


def answer(model):
    if isinstance(model, vl.WordVectors):
        return model.embed(TEXTS)
    if model.kind == "lm":
        return [chance for _, chance in model.predict("cat dog")]
    if hasattr(model, "vectors_"):
        return model.transform(TEXTS)
    if model.kind == "denoiser":
        return model.denoise(np.arange(400.0).reshape(20, 20) % 7)
    data = {
        "table": FIXTURES / "orchard.csv",
        "array": np.eye(4),
        "images": np.arange(512.0).reshape(2, 16, 16) / 512,
    }[model.features_.kind]
    codes = model.transform(data)
    return np.column_stack([codes, model.decode_rows(codes)[:, :4]])


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.safetensors")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_saved_model_opens_whole(path):
    model, wanted = vl.load(path), np.loadtxt(path.with_suffix(".txt"))
    model.save("again")
    for copy in (model, vl.load("again"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(answer(copy), wanted, rtol=1e-3, atol=1e-4)


def test_every_kind_has_a_fixture_of_todays_format():
    assert {
        store.read(path).kind for path in FIXTURES.glob(f"format-{store.FORMAT}/*.safetensors")
    } == set(_CLASSES)


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", store.FORMAT + 1)
        vl.PCA(2).fit(samples.orchard()).save("m")
    with pytest.raises(InputError, match="Upgrade"):
        vl.load("m")
