"""Models saved by every format version keep opening, and give the answers that they gave then."""

import inspect
import json
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import samples
from saved_answers import FIXTURES, answer

import veclearn as vl
from veclearn import store
from veclearn.errors import InputError
from veclearn.models import saved_options
from veclearn.models.methods import METHODS

PATHS = sorted(FIXTURES.glob("*/*.safetensors"))


@pytest.mark.parametrize(
    "path",
    PATHS,
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_saved_model_opens_whole(path):
    model, wanted = vl.load(path), np.loadtxt(path.with_suffix(".txt"))
    model.save("again")
    slack = 0.02 if "encoder" in path.stem else 1e-4  # another processor may round a byte otherwise
    for copy in (model, vl.load("again"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(answer(copy), wanted, rtol=1e-3, atol=slack)


def test_every_kind_has_a_fixture_of_todays_format():
    assert {
        store.read(path).kind for path in FIXTURES.glob(f"format-{store.FORMAT}/*.safetensors")
    } == {*METHODS, "vectors", "index", "classifier"}


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", store.FORMAT + 1)
        vl.PCA(2).fit(samples.orchard()).save("m")
    with pytest.raises(InputError, match="Upgrade"):
        vl.load("m")


def test_every_option_but_the_machines_own_is_saved():
    for method in METHODS.values():
        parameters = set(inspect.signature(method.estimator()).parameters)
        assert parameters - set(saved_options.PARAMETERS.values()) <= {
            "device",
            "start_from",
            "dictionary",
        }
    assert vl.load(FIXTURES / "format-1/pca.safetensors").get_params()["n_components"] == 3


def test_a_renamed_parameter_changes_one_line_and_no_file(monkeypatch):
    @dataclass(eq=False, repr=False)
    class Renamed(vl.KernelPCA):
        length: int | None = None

    monkeypatch.setitem(saved_options.PARAMETERS, "dim", "length")
    for path in FIXTURES.glob("*/kernel-pca.safetensors"):
        model = Renamed.from_saved(store.read(path))
        assert (model.length, model.n_components) == (2, None)
        np.testing.assert_allclose(answer(model), np.loadtxt(path.with_suffix(".txt")), atol=1e-4)


def test_every_type_that_is_written_is_read():
    types = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f4"]
    arrays = {name: np.arange(6).reshape(2, 3).T.astype(name) for name in types}
    store.write(
        "m", store.Saved("test", {}, arrays | {"none": np.empty((0, 2)), "one": np.ones(())})
    )
    for name, array in arrays.items():
        found = store.read("m").arrays[name]
        assert np.array_equal(found, array) and found.dtype.str[1:] == array.dtype.str[1:]
    with pytest.raises(TypeError, match="cannot hold"):
        store.write("m", store.Saved("test", {}, {"text": np.array(["a"])}))


def test_a_model_holds_no_local_path(words, cli):
    Path("private").mkdir()
    words.save(start := Path("private", "start"))
    Path("private/text.txt").write_text("\n".join(samples.topic_texts(200)[0]))
    cli("fit", "word2vec", Path("private/text.txt").resolve(), "--from", start.resolve(), "-o", "m")
    assert b"private" not in Path("m").read_bytes()


def rewritten(path, change):
    with safetensors.safe_open(path, "np") as file:
        meta = json.loads(file.metadata()["veclearn"])
    arrays = safetensors.numpy.load_file(path)
    change(meta, arrays)
    safetensors.numpy.save_file(arrays, "m", {"veclearn": json.dumps(meta)})


DAMAGE = {
    "lost settings": lambda meta, arrays: meta.pop("settings"),
    "lost array": lambda meta, arrays: arrays.pop("components"),
    "short array": lambda meta, arrays: arrays.update(mean=arrays["mean"][:2]),
    "narrow array": lambda meta, arrays: arrays.update(
        components=arrays["components"][:, :2].copy()
    ),
    "not a number": lambda meta, arrays: arrays["components"].fill(np.nan),
    "no scale": lambda meta, arrays: (meta.get("encoder") or meta["features"])["columns"][1].update(
        scale=0
    ),
    "no version": lambda meta, arrays: meta.update(format="one"),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_model_is_one_line(cli, version, damage):
    rewritten(FIXTURES / f"format-{version}/pca.safetensors", DAMAGE[damage])
    assert "damaged" in cli.fails("embed", "m", FIXTURES / "orchard.csv", "-o", "codes.csv")
    assert len(cli.err.splitlines()) == 1 and not Path("codes.csv").exists()


@pytest.mark.parametrize("path", [p for p in PATHS if "format-2" in str(p)], ids=lambda p: p.stem)
def test_one_changed_bit_is_noticed(path):
    data = bytearray(path.read_bytes())
    data[-5] ^= 1
    Path("m").write_bytes(data)
    with pytest.raises(InputError, match="checksum"):
        vl.load("m")
