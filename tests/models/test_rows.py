import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import config_context, datasets, decomposition
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import veclearn as vl
from veclearn.data import arrays
from veclearn.errors import OptionError

RNG = np.random.default_rng(0)
DATA = (
    RNG.normal(size=(401, 30))
    * np.geomspace(5, 0.05, 30)
    @ np.linalg.qr(RNG.normal(size=(30, 30)))[0]
    + 7
)


def excused(estimator):
    if isinstance(estimator, vl.FewLabelClassifier):
        return {
            "check_classifiers_classes": "-1 marks an unlabelled item, as in "
            "sklearn.semi_supervised"
        }
    return {}


@parametrize_with_checks(
    [vl.PCA(), vl.KernelPCA(), vl.Autoencoder(epochs=2, hidden=(8,)), vl.FewLabelClassifier(cv=0)],
    expected_failed_checks=excused,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(arrays, "CELLS_AT_ONCE", 3000)  # so the last chunk has one row


@pytest.mark.parametrize("solver", ["exact", "streamed"])
@pytest.mark.parametrize("data", [DATA, DATA[:12]], ids=["tall", "wide"])
def test_pca_agrees_with_scikit_learn(solver, data, small_chunks):
    ours = vl.PCA(8, solver=solver).fit(data)
    theirs = decomposition.PCA(8, svd_solver="full").fit(data)
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-6)
    np.testing.assert_allclose(
        ours.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-6
    )
    np.testing.assert_allclose(ours.transform(data), theirs.transform(data), atol=1e-6)


@pytest.mark.parametrize(
    "data",
    [RNG.normal(size=(500, 300)), sparse.random_array((500, 300), density=0.05, rng=0)],
    ids=["flat", "sparse"],
)
def test_the_randomised_solver_captures_the_variance(data):
    found, best = (
        vl.PCA(10, solver=solver).fit_transform(data).var(axis=0).sum()
        for solver in ("randomized", "exact")
    )
    assert found > 0.999 * best


def test_a_share_of_variance_and_partial_fit_across_a_save():
    assert vl.PCA(0.9).fit(DATA).n_components_ == decomposition.PCA(0.9).fit(DATA).n_components_
    vl.PCA(5).partial_fit(DATA[:1]).partial_fit(DATA[1:200]).save("m")
    parts = vl.load("m").partial_fit(DATA[200:400]).partial_fit(DATA[400:])
    np.testing.assert_allclose(parts.transform(DATA), vl.PCA(5).fit_transform(DATA), atol=1e-8)
    with pytest.raises(OptionError, match="1 to 30"):
        vl.PCA(31).fit(DATA)


@pytest.mark.parametrize("solver", ["exact", "streamed", "randomized"])
@pytest.mark.parametrize("copies", [1, 10])
def test_float32_far_from_zero(solver, copies, small_chunks):
    far = (np.tile(DATA, copies) + 1e5).astype(np.float32)
    ours = vl.PCA(4, solver=solver).fit(far)
    theirs = decomposition.PCA(4, svd_solver="full").fit(far.astype(float))
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-4)
    np.testing.assert_allclose(ours.transform(far), theirs.transform(far.astype(float)), atol=2e-3)


@pytest.mark.parametrize("solver", ["exact", "streamed"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whitening_a_low_rank_table_gives_no_huge_values(solver, dtype):
    low = (DATA[:, :3] @ RNG.normal(size=(3, 300)) + 50).astype(dtype)
    model = vl.PCA(6, whiten=True, solver=solver).fit(low)
    np.testing.assert_allclose(
        model.transform(low).std(axis=0, ddof=1), [1, 1, 1, 0, 0, 0], atol=1e-3
    )
    assert np.abs(model.transform(low + RNG.normal(0, 0.01, low.shape))).max() < 10


def test_pca_predicts_missing_cells_better_than_the_mean():
    gaps = RNG.random(DATA.shape) < 0.1
    model = vl.PCA(10).fit(holed := np.where(gaps, np.nan, DATA))
    errors = (model.inverse_transform(model.transform(holed)) - DATA)[gaps]
    assert np.mean(errors**2) < 0.2 * DATA.var(axis=0).mean()


def test_kernel_pca_agrees_with_scikit_learn_and_nystrom_with_exact():
    exact = vl.KernelPCA(4, gamma=0.003).fit_transform(DATA)
    np.testing.assert_allclose(
        np.abs(exact),
        np.abs(decomposition.KernelPCA(4, kernel="rbf", gamma=0.003).fit_transform(DATA)),
        atol=1e-6,
    )
    np.testing.assert_allclose(
        np.abs(vl.KernelPCA(4, gamma=0.003, landmarks=300).fit_transform(DATA)),
        np.abs(exact),
        atol=0.01,
    )


@pytest.mark.parametrize(
    ("n", "factor", "dim"), [(400, 0.3, 2), (400, 0.5, None), (3000, 0.3, 2), (600, 0.7, None)]
)
def test_kernel_pca_separates_circles_and_keeps_the_mean(n, factor, dim):
    points, ring = datasets.make_circles(n, factor=factor, noise=0.04, random_state=0)
    model = vl.KernelPCA(dim).fit(points := points * 30 + 500)
    codes = model.transform(points)
    assert LogisticRegression(C=1e4).fit(codes, ring).score(codes, ring) > 0.98
    np.testing.assert_allclose(
        model.inverse_transform(codes).mean(axis=0), points.mean(axis=0), atol=0.1
    )


def test_the_autoencoder_maps_unseen_digits_far_better_than_pca():
    digits = datasets.load_digits()
    train, test = digits.images[:1400], digits.images[1400:]
    ours, linear = vl.Autoencoder(2, random_state=0).fit(train), vl.PCA(2).fit(train)
    accuracy = (
        KNeighborsClassifier(1)
        .fit(ours.transform(train), digits.target[:1400])
        .score(ours.transform(test), digits.target[1400:])
    )
    assert accuracy > 0.78  # PCA gives 0.55
    assert ours.score(test) > 0.9 * linear.score(test)  # both are negative
    assert ours.history_[-1]["held_out_loss"] < ours.history_[0]["held_out_loss"]
    np.testing.assert_allclose(ours.transform(test[:1]), ours.transform(test)[:1], atol=1e-3)


@pytest.mark.parametrize(
    "data", [datasets.load_iris().data, samples.orchard()], ids=["iris", "table"]
)
def test_the_autoencoder_restores_small_tables_as_well_as_pca(data):
    assert vl.Autoencoder(2, random_state=0).fit(data).score(data) >= vl.PCA(2).fit(data).score(
        data
    )


def test_categories_do_not_tear_a_small_tables_codes_apart():
    rng = np.random.default_rng(0)
    kinds = np.arange(120) % 2
    table = pd.DataFrame(rng.normal(size=(120, 3)) * 0.4 + kinds[:, None], columns=list("abc"))
    table["site"], table["batch"] = rng.choice(list("pqr"), 120), rng.choice(list("xy"), 120)
    codes = vl.Autoencoder(epochs=150, random_state=0).fit_transform(table)
    linear = vl.PCA(0.999).fit_transform(table)
    assert np.corrcoef(pdist(codes), pdist(linear))[0, 1] > 0.98


def test_a_convolutional_classic_autoencoder_learns_odd_sized_images():
    images = samples.scenes(300, 21, channels=3)[:, :18]
    model = vl.Autoencoder(
        8, hidden=[64], neighbour_weight=0, noise=0.1, epochs=15, batch_size=32, random_state=0
    ).fit(images)
    restored = model.inverse_transform(model.transform(images))
    assert (restored.shape, restored.dtype) == (images.shape, np.uint8) and model.settings_[
        "network"
    ]["shape"]
    assert model.score(images) > vl.PCA(8).fit(images).score(images)


def test_the_autoencoder_does_not_diverge_on_wide_smooth_images():
    tints = np.random.default_rng(0).random((48, 1, 1, 3))
    images = (0.3 * samples.scenes(48, 64, channels=3) + 170 * tints).astype(np.uint8)
    model = vl.Autoencoder(epochs=40, random_state=0).fit(images)
    losses = [entry["loss"] for entry in model.history_]
    assert max(losses) < 2 * losses[0] and losses[-1] < losses[0]


def test_partial_fit_learns_the_categories_of_later_batches():
    table = samples.orchard().sort("variety")
    first, *later = table.partition_by("variety")
    vl.PCA(3, scale=False).partial_fit(first).save("m")
    parts = vl.load("m")
    with pytest.raises(vl.VeclearnError, match="is not a number"):
        parts.partial_fit(first.with_columns(variety=pl.lit("oops"), height=pl.lit("tall")))
    for batch in later:
        parts.partial_fit(batch)
    whole = vl.PCA(3, scale=False).fit(table)
    np.testing.assert_allclose(parts.transform(table), whole.transform(table), atol=1e-6)
    assert parts.features_.levels()[0] == sorted(set(table["variety"]))


def test_partial_fit_solves_only_when_its_result_is_used(monkeypatch):
    solved, solve = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: solved.append(1) or solve(matrix))
    model = vl.PCA(0.9)
    assert not hasattr(model, "components_")
    model.partial_fit(DATA[:5])
    assert model.n_components_ < 5 and len(solved) == 1
    for batch in np.array_split(DATA[5:], 4):
        model.partial_fit(batch)
    model.transform(DATA)
    assert len(model.components_) == model.n_components_ and len(solved) == 2
    whole = vl.PCA(0.9).fit(DATA)
    np.testing.assert_allclose(model.explained_variance_, whole.explained_variance_)


def test_partial_fit_fills_gaps_from_what_it_has_learned():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(2200, 1)) * [1, 2, 3] + rng.normal(0, 0.01, (2200, 3))
    gapped = np.where(rng.random((2000, 3)) < [0, 0.5, 0], np.nan, table[200:])
    model = vl.PCA(1).partial_fit(table[:200]).partial_fit(gapped)
    np.testing.assert_allclose(model.components_[0] * 14**0.5, [1, 2, 3], atol=0.02)


def test_a_seed_fixes_the_autoencoder():
    points, labels = samples.blobs()
    a, b, c = (
        vl.Autoencoder(2, epochs=20, random_state=seed).fit_transform(points) for seed in (1, 1, 2)
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)
    assert cross_val_score(KNeighborsClassifier(), a, labels).mean() > 0.95


def test_fit_transform_keeps_the_pandas_index():
    frame = pd.DataFrame(DATA[:, :4], columns=list("abcd")).sample(frac=1, random_state=0)
    columns = make_column_transformer((vl.PCA(3), ["a", "b", "c"]), remainder="passthrough")
    joined = columns.set_output(transform="pandas").fit_transform(frame)
    assert joined.index.equals(frame.index)
    np.testing.assert_allclose(joined.iloc[:, :3], vl.PCA(3).fit_transform(frame[["a", "b", "c"]]))


def test_columns_that_are_numbered_have_no_names_for_scikit_learn():
    columns = make_column_transformer((vl.PCA(2), [0, 1, 2])).fit(pd.DataFrame(DATA))
    assert columns.get_feature_names_out().tolist() == ["pca__pca0", "pca__pca1"]


def test_tasks_are_not_upset_by_pandas_output(denoiser):
    with config_context(transform_output="pandas"):
        model = vl.KernelPCA(4).fit(DATA)
        assert vl.find_similar(model, DATA[7:8], DATA)["item"][0] == 7
        assert vl.plot_map(model, DATA, layout="neighbours").axes
        assert denoiser.transform(samples.scenes(2)).columns[0] == "denoiser0"


def test_scaling_sparse_rows_makes_only_a_few_dense_at_a_time(small_chunks):
    matrix = sparse.random_array((400, 500), density=0.002, rng=0).tocsr()
    model = vl.PCA(2, scale=True).fit(matrix)
    chunks = list(model.features_.chunks(vl.open_data(matrix), 1))
    assert max(chunk.values.size for chunk in chunks) <= 3500


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool])
def test_bytes_lose_nothing_by_being_multiplied_in_float32(dtype):
    rng = np.random.default_rng(0)
    pixels = (rng.integers(0, 100, (2100, 260)) * (rng.random(260) < 0.9)).astype(dtype)
    ours, wide = (vl.PCA(5, solver="streamed").fit(x) for x in (pixels, pixels.astype(float)))
    np.testing.assert_allclose(ours.explained_variance_, wide.explained_variance_, rtol=1e-11)
    np.testing.assert_allclose(ours.transform(pixels), wide.transform(pixels), atol=1e-7)


def test_threads_and_many_chunks_give_the_moments_of_the_whole(monkeypatch):
    monkeypatch.setattr(arrays, "CELLS_AT_ONCE", 90)  # more chunks than are joined at once
    drifting = DATA + 1e6 + np.arange(len(DATA))[:, None]
    one, two = (vl.PCA(4, solver="streamed", n_jobs=n).fit(drifting) for n in (1, 2))
    assert np.array_equal(one.transform(drifting), two.transform(drifting))
    theirs = decomposition.PCA(4, svd_solver="full").fit(drifting)
    np.testing.assert_allclose(two.explained_variance_, theirs.explained_variance_, rtol=1e-8)


@pytest.mark.parametrize("shape", [(5000, 20), (20, 1500)], ids=["tall", "wide"])
def test_variances_too_small_for_a_covariance_are_still_found(shape):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(shape[1], 6)))[0].T
    data = rng.normal(size=(shape[0], 6)) * np.geomspace(1, 1e-9, 6) @ axes
    theirs = decomposition.PCA(6, svd_solver="full").fit(data)
    ours = vl.PCA(6).fit(data)
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-5)


@pytest.mark.parametrize("count", [5, 0.9, 12])
def test_a_few_wide_rows_agree_with_scikit_learn(count):
    wide = np.random.default_rng(0).normal(size=(12, 1100)) + 100
    ours, theirs = vl.PCA(count).fit(wide), decomposition.PCA(count, svd_solver="full").fit(wide)
    np.testing.assert_allclose(ours.transform(wide), theirs.transform(wide), atol=1e-8)


def test_an_array_is_standardised_as_scikit_learn_does_it(small_chunks):
    data = np.column_stack([DATA + 1e6, np.full(len(DATA), 0.1)])
    data[:150, 0] = np.nan
    features, theirs = vl.PCA(2, scale=True).fit(data).features_, StandardScaler().fit(data)
    np.testing.assert_allclose(features.centres, theirs.mean_, rtol=1e-12)
    np.testing.assert_allclose(features.scales, theirs.scale_, rtol=1e-7)


def test_a_second_fit_leaves_nothing_of_the_first():
    model = vl.PCA(3).fit(DATA)
    assert model.reference_.rows.shape == DATA.shape
    assert model.fit(DATA[:50, :5]).reference_.rows.shape == (50, 5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_scikit_learns_contract_for_frames(check):
    getattr(estimator_checks, check)("PCA", vl.PCA())


@pytest.mark.parametrize("routing", [False, True])
def test_a_grid_search_over_a_pipeline(routing):
    labels = (DATA - 7) @ decomposition.PCA(3).fit(DATA).components_[2] > 0
    pipeline = make_pipeline(vl.PCA(), LogisticRegression()).set_output(transform="pandas")
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, {"pca__n_components": [2, 3]}, cv=2).fit(DATA, labels)
    assert search.best_estimator_[1].feature_names_in_.tolist() == ["pca0", "pca1", "pca2"]
    assert "PCA(n_components=3)" in repr(search.best_estimator_) and "PCA" in search._repr_html_()


@pytest.mark.parametrize("offset", [0, 1e4], ids=["as it is", "shifted"])
def test_float32_near_the_origin_with_constant_columns_and_a_gap(offset):
    rng = np.random.default_rng(0)
    data = rng.random((3000, 300)) * np.geomspace(1, 0.01, 300) * (rng.random(300) < 0.8)
    data[:, 7] += offset
    data = data.astype(np.float32)
    ours = vl.PCA(4, solver="streamed").fit(data)
    theirs = decomposition.PCA(4, svd_solver="full").fit(data.astype(float))
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-6)
    codes, expected = ours.transform(data), theirs.transform(data.astype(float))
    np.testing.assert_allclose(codes, expected, atol=1e-4)
    data[0, -1] = np.nan
    np.testing.assert_allclose(ours.transform(data), codes, atol=1e-3)
