from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage, single
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from ecoc import SVM, ECOCClassifier
from ecoc.codes import HECOC
from ecoc.engine import class_sample


def blobs(n_classes, seed=0, size=25, n_features=4):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(n_classes), size))
    centres, spreads = rng.normal(size=(n_classes, n_features)), rng.uniform(0.4, 1.2, n_classes)
    return centres[y] + spreads[y, None] * rng.normal(size=(len(y), n_features)), y


def slow_separability(A, B, gamma, nu, measure):
    """Fit both balls afresh with LIBSVM, whose one-class machine is an SVDD under this kernel."""

    def ball(X):
        machine = OneClassSVM(gamma=gamma, nu=nu or 1 / len(X), tol=1e-9).fit(X)
        total = machine.dual_coef_.sum()
        alpha, vectors = machine.dual_coef_[0] / total, machine.support_vectors_
        norm = alpha @ rbf_kernel(vectors, gamma=gamma) @ alpha
        return machine, alpha, vectors, norm, np.sqrt(1 + norm - 2 * machine.offset_[0] / total)

    (first, a, U, norm_a, radius_a), (second, b, V, norm_b, radius_b) = ball(A), ball(B)
    if measure == "overlap":
        return np.mean(np.r_[first.predict(B), second.predict(A)] < 0)
    squared = norm_a + norm_b - 2 * a @ rbf_kernel(U, V, gamma=gamma) @ b
    return np.sqrt(squared) / (radius_a + radius_b)


def slow_linkage(X, y, **options):
    groups, linkage = {label: [label] for label in np.unique(y)}, []
    while len(groups) > 1:
        rows = {node: X[np.isin(y, classes)] for node, classes in groups.items()}
        height, a, b = min(
            (slow_separability(rows[a], rows[b], **options), a, b)
            for a, b in combinations(groups, 2)
        )
        union = groups[max(groups) + 1] = groups[a] + groups[b]
        linkage.append([a, b, height, len(union)])
        del groups[a], groups[b]
    return np.array(linkage)


@pytest.mark.parametrize("seed", range(2))
def test_the_default_tree_is_that_of_a_slow_implementation(seed):
    X, y = blobs(7, seed, size=19)
    Z = StandardScaler().fit_transform(X)
    expected = slow_linkage(Z, y, gamma=1 / 32, nu=0.45, measure="centres")
    assert_allclose(HECOC(nu=0.45).fit(X, y).linkage_, expected, rtol=2e-3)


def test_the_papers_setting_gives_the_tree_of_a_slow_implementation():
    X, y = blobs(5, n_features=2)
    design = HECOC(C=3.56, gamma=0.48, standardize=False, max_samples=None).fit(X, y)
    expected = slow_linkage(X, y, gamma=0.48, nu=None, measure="centres")
    assert_allclose(design.linkage_, expected, rtol=1e-2)
    assert all((ball.predict(X[y == label]) == 1).all() for label, ball in enumerate(design.balls_))


def test_overlap_is_the_share_of_rows_outside_the_other_ball():
    X, y = blobs(4, n_features=2)
    design = HECOC(gamma=0.1, nu=0.1, separability="overlap", standardize=False).fit(X, y)
    for a, b in combinations(range(4), 2):
        expected = slow_separability(X[y == a], X[y == b], 0.1, 0.1, "overlap")
        assert design.separability_[a, b] == design.separability_[b, a] == pytest.approx(expected)
    assert design.separability_[np.triu_indices(4, 1)].min() < 0.9


def test_a_users_function_sees_the_rows_of_merged_groups():
    X, y = np.array([[0.0], [1], [10], [13], [4]]), np.arange(5)

    def gap(first, second):
        return abs(first.X.mean() - second.X.mean())

    linkage = HECOC(separability=gap, standardize=False).fit(X, y).linkage_
    assert_allclose(linkage, [[0, 1, 1, 2], [2, 3, 3, 2], [4, 5, 3.5, 3], [6, 7, 11.5 - 5 / 3, 5]])


def test_the_code_book_encodes_the_tree():
    X = np.array([[0.0], [0.5], [9], [9.5], [1], [1.5]])
    design = HECOC().fit(X, list("aabbcc"))
    assert_array_equal(design.code_book_, [[-1, 1], [1, 0], [-1, -1]])
    assert is_valid_linkage(design.linkage_)
    assert (len(design.balls_), design.min_distance_) == (3, 1)


@pytest.mark.parametrize(
    "change", [lambda X: X * [1e6, 1, 1e-6, 1] + [0, 1e6, 0, 0], sparse.csr_array, np.float32]
)
def test_units_and_storage_do_not_move_the_tree(change):
    X, y = blobs(6)
    assert_allclose(HECOC().fit(change(X), y).linkage_, HECOC().fit(X, y).linkage_, rtol=2e-3)


def test_a_few_missing_cells_do_not_spoil_the_design():
    X, y = blobs(6, size=100)
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.01, np.nan, X)
    assert_allclose(HECOC().fit(holed, y).separability_, HECOC().fit(X, y).separability_, rtol=0.1)


@pytest.mark.parametrize("measure", ["centres", "overlap"])
def test_a_precomputed_kernel_is_used_as_given(measure):
    X, y = blobs(6, n_features=2)
    design = HECOC(separability=measure, max_samples=21)
    from_kernel = design.fit(
        rbf_kernel(X, gamma=0.1), y, estimator=SVM(kernel="precomputed")
    ).linkage_
    from_rows = design.set_params(gamma=0.1, standardize=False).fit(X, y).linkage_
    assert_allclose(from_kernel, from_rows, rtol=2e-3)


def test_weights_equal_repeated_rows():
    X, y = blobs(5)
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    repeated = HECOC(nu=0.41).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(HECOC(nu=0.41).fit(X, y, weights).linkage_, repeated.linkage_, rtol=2e-3)


def test_balls_of_zero_radius_merge_by_distance():
    X = np.array([[0.0], [0], [5], [5], [5.5], [0]])
    with np.errstate(all="raise"):
        design = HECOC().fit(X, [0, 0, 1, 1, 2, 3])
    assert np.isfinite(design.separability_).all()
    assert_array_equal(design.linkage_[0, :2], [0, 3])
    assert_array_equal(design.linkage_[1, :2], [1, 2])


def test_identical_rows_give_a_valid_code():
    assert HECOC().fit(np.ones((8, 2)), np.arange(8) % 4).min_distance_ == 1


def test_sampling_bounds_each_ball_and_barely_moves_the_separabilities():
    X, y = blobs(4, size=1000)
    sampled, whole = HECOC().fit(X, y), HECOC(max_samples=None).fit(X, y)
    assert max(len(ball.support_) for ball in sampled.balls_) <= 128
    assert_allclose(sampled.separability_, whole.separability_, rtol=0.1)
    assert_array_equal(sampled.linkage_, HECOC().fit(X, y).linkage_)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_large_data_gives_the_tree_of_a_slow_implementation(container):
    X, y = blobs(5, size=351)
    design = HECOC(nu=0.1, gamma=0.03, standardize=False, max_samples=None).fit(container(X), y)
    expected = slow_linkage(X, y, gamma=0.03, nu=0.1, measure="centres")
    assert_allclose(design.linkage_, expected, rtol=2e-3)


@pytest.mark.parametrize("size", [45, 600])
@pytest.mark.parametrize("gamma", [1e-2, 1e-8])
def test_many_features_and_kernels_too_flat_for_float32_give_the_same_tree(size, gamma):
    X, y = blobs(4, n_features=40, size=size)
    design = HECOC(nu=0.41, gamma=gamma, standardize=False, max_samples=None)
    linkage = design.fit(X, y).linkage_
    design.fit(rbf_kernel(X, gamma=gamma), y, estimator=SVM(kernel="precomputed"))
    assert_allclose(linkage, design.linkage_, rtol=2e-3)


@given(n_classes=st.integers(2, 25), seed=st.integers(0, 10_000))
def test_merging_by_nearest_samples_is_single_linkage(n_classes, seed):
    X = np.random.default_rng(seed).normal(size=(n_classes, 2))
    design = HECOC(separability=lambda a, b: cdist(a.X, b.X).min(), standardize=False)
    assert_allclose(design.fit(X, np.arange(n_classes)).linkage_, single(X))


def test_a_long_chain_on_few_samples_has_the_heights_of_the_definition():
    def between_centres(first, second):
        a, b = first.ball, second.ball
        kernel = rbf_kernel(a.support_vectors_, b.support_vectors_, gamma=a.gamma)
        product = (a.dual_coef_ @ kernel @ b.dual_coef_.T).item()
        return np.sqrt(a.centre_norm_ + b.centre_norm_ - 2 * product) / (a.radius_ + b.radius_)

    X, y = blobs(30, size=5, n_features=12)
    expected = HECOC(max_samples=7, separability=between_centres).fit(X, y).linkage_
    assert_allclose(HECOC(max_samples=7).fit(X, y).linkage_, expected, rtol=1e-3)


@pytest.mark.parametrize("kernel", ["exponential", "laplacian", "sigmoid", rbf_kernel])
def test_the_learners_kernel_does_not_move_the_tree(kernel):
    X, y = blobs(5, n_features=12)
    clf = ECOCClassifier(SVM(kernel=kernel), code=HECOC(n_neighbors=1)).fit(X, y)
    assert_array_equal(clf.code_book_, HECOC(n_neighbors=1).fit(X, y).code_book_)
    assert clf.score(X, y) > 0.9


def test_text_and_missing_cells_meant_for_a_tree_learner_shape_the_design():
    y = np.arange(120) % 3
    frame = pd.DataFrame(
        {"noise": blobs(3, size=40)[0][:, 0] * 1e6, "kind": np.where(y == 1, "p", "q")}
    )
    frame = frame.astype({"kind": "category"})
    frame.loc[::7, "noise"] = np.nan
    learner = HistGradientBoostingClassifier(max_iter=2)
    assert_array_equal(ECOCClassifier(learner).fit(frame, y).code_.linkage_[0, :2], [0, 2])


def test_a_remote_class_does_not_blur_the_others():
    X, y = blobs(6, size=40)
    near, far = (HECOC().fit(X + shift * (y == 5)[:, None], y) for shift in (1e3, 1e5))
    assert_allclose(far.linkage_[:4], near.linkage_[:4], rtol=1e-2)


def test_a_sample_caps_each_class_and_its_head_is_fair_to_their_union():
    y = np.repeat([0, 1, 2], [9000, 1000, 7])
    sample = class_sample(y, 500, np.random.default_rng(0))
    assert len(set(sample)) == len(sample)
    assert_array_equal(np.bincount(y[sample]), [500, 500, 7])
    assert np.mean(y[sample[:500]] == 0) == pytest.approx(0.9, abs=0.04)


def test_neighbours_add_a_column_for_each_least_separable_pair():
    X, y = blobs(9)
    design = HECOC(n_neighbors=2).fit(X, y)
    book, nearest = design.code_book_, design.separability_.argsort()[:, 1:3]
    pairs = [tuple(np.flatnonzero(column)) for column in book.T if np.count_nonzero(column) == 2]
    wanted = {tuple(sorted([label, other])) for label in range(9) for other in nearest[label]}
    assert_array_equal(book[:, :8], HECOC().fit(X, y).code_book_)
    assert len(set(pairs)) == len(pairs)
    assert wanted <= set(pairs)
    assert set(pairs[len(pairs) - (book.shape[1] - 8) :]) <= wanted


@given(n_classes=st.integers(6, 9), seed=st.integers(0, 10_000))
def test_five_trees_correct_an_error(n_classes, seed):
    design = HECOC(n_trees=5).fit(*blobs(n_classes, seed, size=4))
    assert design.min_distance_ >= 3


@pytest.mark.parametrize(("n_classes", "length"), [(2, 1), (3, 6)])
def test_few_classes_run_out_of_columns(n_classes, length):
    assert HECOC(n_trees=5, n_neighbors=6).fit(*blobs(n_classes)).n_columns_ == length


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_trees": 0}, "n_trees"),
        ({"n_trees": 10**12}, "fewer trees"),
        ({"n_neighbors": -1}, "n_neighbors"),
        ({"max_samples": 0}, "max_samples"),
        ({"gamma": 0.0}, "gamma"),
        ({"nu": 2.0}, "nu"),
        ({"separability": "far"}, "centres"),
        ({"separability": lambda first, second: np.nan}, "finite"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        HECOC(**options).fit(*blobs(3))


def test_a_failed_refit_leaves_the_old_design_whole():
    design = HECOC().fit(*blobs(3))
    expected = design.separability_

    def fails_on_unions(first, second):
        return 1.0 if len(second.X) == 25 else np.nan

    with pytest.raises(ValueError, match="finite"):
        design.set_params(separability=fails_on_unions).fit(*blobs(5))
    assert_array_equal(design.separability_, expected)
