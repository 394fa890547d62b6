import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC
from support.samples import blobs

from ecoc import SVM, design_code
from ecoc.engine import Code, _chunks, join, make_task

X, y = blobs()
LEARNER = SVC(gamma=0.5)
TASK = make_task(X, y, LEARNER, n_jobs=1)
OVA = Code.of_classes(design_code("ova", 4), y)
OVO = Code.of_classes(design_code("ovo", 4), y)


def test_out_of_fold_scores_equal_scikit_learns():
    folds = TASK.folds(3)
    held_out = TASK.out_of_fold(OVA, folds)
    expected = cross_val_predict(LEARNER, X, y == 2, cv=folds, method="decision_function")
    assert_allclose(held_out.scores[:, 2], expected[held_out.samples])


def test_each_column_sees_only_its_features():
    masks = np.array([[1, 0, 1], [1, 1, 1], [1, 0, 1], [0, 1, 0]], dtype=bool)
    scores = TASK.scores(TASK.fit(Code.of_classes(OVA.matrix, y, masks)))
    for column, mask in enumerate(masks):
        alone = SVC(gamma=0.5).fit(X[:, mask], y == column)
        assert_allclose(scores[:, column], alone.decision_function(X[:, mask]))


def test_masks_need_features():
    task = make_task(X @ X.T, y, SVC(kernel="precomputed"))
    with pytest.raises(ValueError, match="precomputed kernel has none"):
        task.fit(Code.of_classes(OVA.matrix, y, np.eye(4, len(y), dtype=bool)))


def test_a_column_left_one_sided_answers_with_the_side_it_has():
    model = TASK.fit(OVO, train=np.flatnonzero(y >= 2))
    scores = TASK.scores(model)
    assert (scores[:, :5] == [0, -1, -1, -1, -1]).all()
    assert set(TASK.predict(OVO, model)) == {2, 3}


def test_a_path_equals_separate_fits():
    train = np.flatnonzero(y > 0)
    for C, model in zip(
        [0.1, 10],
        make_task(X, y, SVM(gamma=0.5, tol=1e-8)).fit_path(OVO, [0.1, 10], train),
        strict=True,
    ):
        alone = make_task(X, y, SVC(gamma=0.5, C=C, tol=1e-8)).fit(OVO, train)
        assert_allclose(model.scores(X), alone.scores(X), atol=1e-5)


def test_joined_models_keep_their_columns():
    models = [TASK.fit(OVA), TASK.fit(OVO)]
    expected = np.hstack([model.scores(X) for model in models])
    joined = join(models)
    assert_array_equal(joined.scores(X), expected)
    for columns in ([9, 0, 4, 0], [1, 2]):
        assert_array_equal(joined.take(np.array(columns)).scores(X), expected[:, columns])


def test_chunks_and_threads_change_nothing(monkeypatch):
    model = TASK.fit(OVO)
    stage = TASK.decoding_stage(OVO, model.scale)
    expected = stage.losses(model.scores(X))
    monkeypatch.setattr(_chunks, "_CHUNK_CELLS", 6 * 35)
    monkeypatch.setattr(_chunks, "_TILE_CELLS", 1)
    sizes = []

    def read(scores):
        sizes.append(len(scores))
        return stage.losses(scores)

    assert_allclose(_chunks.map_chunks(read, X, OVO.matrix, 2, model), expected)
    assert max(sizes) == 16
