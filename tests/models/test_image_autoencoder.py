import signal

import numpy as np
import onnxruntime
import pytest
import samples
from scipy import ndimage
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import veclearn as vl
from veclearn.models.rows import autoencoder_design

SIDE = 20
KINDS = np.arange(60) % 2


@pytest.fixture(autouse=True)
def small_network(monkeypatch):
    monkeypatch.setattr(autoencoder_design, "PATTERNS", 32)
    monkeypatch.setattr(autoencoder_design, "MAPS", 16)


def fitted(images, dim=96, **options):
    """Likeness is learned before the first step, so one epoch shows it."""
    return vl.Autoencoder(dim, **{"hidden": [16], "epochs": 1, "random_state": 0} | options).fit(
        images
    )


def told_apart(codes):
    return cross_val_score(KNeighborsClassifier(3), codes, KINDS).mean()


def textures():
    """Fine and coarse grains under uneven light, which is all that their pixels have in common."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(len(KINDS), SIDE, SIDE))
    grains = [
        ndimage.gaussian_filter(field, 0.4 + 0.8 * kind, mode="wrap")
        for field, kind in zip(noise, KINDS, strict=True)
    ]
    light = rng.uniform(60, 190, (len(KINDS), 1, 1))
    return np.uint8(light + [12 * grain / grain.std() for grain in grains])


def squares():
    """The same square on the left or on the right, so each kind is the other's mirror image."""
    rng = np.random.default_rng(0)
    images = rng.normal(50, 4, (len(KINDS), SIDE, SIDE))
    for image, kind in zip(images, KINDS, strict=True):
        top, left = rng.integers(6, 9), rng.integers(2, 4) + 10 * kind
        image[top : top + 5, left : left + 5] += 150
    return np.uint8(images)


@pytest.mark.parametrize(("images", "matters"), [(textures(), False), (squares(), True)])
def test_it_works_out_whether_position_matters(images, matters):
    model = fitted(images)
    weight = float(model.network().likeness.position_weight())
    assert weight == 1 if matters else weight < 0.25
    assert told_apart(model.transform(images)) > 0.95


def test_a_dense_network_too_finds_neighbours_by_their_patterns():
    images = textures()
    model = fitted(images, 2, architecture="dense", hidden=[64], epochs=100, neighbour_weight=10)
    assert told_apart(model.transform(images)) > 0.8  # from 0.85 to 1, by the seed
    assert told_apart(vl.PCA(2).fit_transform(images)) < 0.7


def test_it_restores_unseen_images_better_than_pca():
    train, test = np.split(samples.scenes(400, SIDE), [200])
    model = fitted(train, 16, epochs=20, batch_size=32)
    assert model.score(test) > 0.9 * vl.PCA(16).fit(train).score(test)  # both are negative


@pytest.mark.parametrize("dim", [2, 8, 96])
def test_a_code_is_the_same_alone_after_saving_and_in_onnx(dim):
    images = samples.scenes(12, 21, channels=3)[:, :18]
    model = fitted(images, dim, epochs=5)
    codes = model.transform(images)
    model.save("m")
    np.testing.assert_allclose(vl.load("m").transform(images[3:4]), codes[3:4], atol=1e-3)
    vl.export_onnx(model, "m.onnx")
    rows = images.reshape(len(images), -1) / np.float32(255)
    exported = onnxruntime.InferenceSession("m.onnx").run(None, {"features": rows})[0]
    np.testing.assert_allclose(exported, codes, atol=1e-3)


ODD = {
    "blank": np.zeros((5, 16, 16), np.uint8),
    "two": samples.scenes(2, 16),
    "one line": samples.scenes(9, 16)[:, :1],
    "far from zero": samples.scenes(6, 16, channels=4) + np.float32(1e5),
    "gaps": np.where(np.eye(16), np.nan, samples.scenes(9, 16) / 255),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_images_get_finite_codes(name):
    model = fitted(ODD[name], None, architecture="convolutional", epochs=3, noise=0.1)
    assert np.isfinite(model.decode_rows(model.transform(ODD[name]))).all()


def test_a_resumed_run_ends_as_one_that_was_never_stopped():
    def interrupt(report):
        if report.stage == "training" and report.done == 3:
            signal.raise_signal(signal.SIGINT)

    images, reports = samples.scenes(20, 16), []
    model = vl.Autoencoder(8, hidden=[16], epochs=6, random_state=0)
    whole = model.fit_transform(images)
    with pytest.raises(KeyboardInterrupt):
        model.fit(images, checkpoint="state", progress=interrupt)
    model.fit(images, checkpoint="state", resume=True, progress=reports.append)
    assert "learning patterns" not in {report.stage for report in reports}
    np.testing.assert_array_equal(model.transform(images), whole)
