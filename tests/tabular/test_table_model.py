import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from support.tables import fruit, points

from ecoc import SVM, TableModel
from ecoc.tabular import LEARNERS


@pytest.fixture(scope="module")
def model():
    return TableModel(tune=False).fit(fruit(), "kind")


def test_it_learns_from_numbers_and_text(model):
    new = fruit(seed=1)
    assert model.predict(new).tolist() == new["kind"].tolist()
    assert model.layout_.features == ["weight", "ripe", "width"]
    assert model.assessment_.n_rows == 60
    assert model.column_accuracy_.shape == (2,)
    assert pickle.loads(pickle.dumps(model)).score(new, new["kind"]) == 1


def test_answers_are_ranked_and_keep_the_index(model, monkeypatch):
    new = fruit(seed=1).iloc[::-2]
    probabilities = model.predict_proba(new)
    monkeypatch.setattr("ecoc.tabular.encoding._encoding._BATCH_CELLS", 30)
    answers = model.answers(new, top=9)
    assert answers.index.equals(new.index)
    ranked = model.classes_[np.argsort(-probabilities)]
    assert answers.filter(like="prediction").to_numpy().tolist() == ranked.tolist()
    np.testing.assert_allclose(
        answers.filter(like="probability"), -np.sort(-probabilities), atol=1e-6
    )
    assert model.answers(new[:0]).shape == (0, 2)


def test_a_value_never_seen_warns(model):
    with pytest.warns(UserWarning, match="'ripe': 60 cells were never seen.*'maybe'"):
        model.predict(fruit().assign(ripe="maybe"))


def test_no_step_sees_a_held_out_row():
    """Among so many noise columns, a metric that saw the held-out rows would find a pattern."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 1000)), rng.permutation(400) % 2
    fitted = TableModel().fit(X[:200], y[:200])
    assert fitted.assessment_.interval[0] < 0.5
    assert np.abs(fitted.predict_proba(X[200:]) - 0.5).mean() < 0.08


def test_copies_of_noise_score_no_better_than_chance():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(90, 5)), (4, 1)), np.tile(np.arange(90) % 3, 4)
    memoriser = SVM(C=100, gamma=5)
    fitted = TableModel(learner=memoriser, tune=False).fit(X, y)
    assert fitted.score(X, y) > 0.9
    assert fitted.assessment_.accuracy < 0.5
    assert "270 rows equal to an earlier one" in fitted.notes_[0]


def test_tuning_finds_a_narrow_kernel():
    X = np.random.default_rng(0).uniform(0, 4, size=(400, 2))
    y = X.astype(int).sum(axis=1) % 2
    tuned, plain = TableModel(), TableModel(learner="svm:kernel=rbf", tune=False)
    assert tuned.fit(X, y).assessment_.accuracy > plain.fit(X, y).assessment_.accuracy + 0.15


def test_neither_a_row_number_nor_the_target_becomes_a_feature():
    table = fruit().drop(columns="id").sort_values("kind").assign(n=range(60))
    fitted = TableModel(tune=False).fit(table, table["kind"])
    assert fitted.layout_.features == ["weight", "ripe", "width"]
    assert "'n' as an identifier" in fitted.notes_[0]
    assert "n" in TableModel(tune=False, keep=["n"]).fit(table, "kind").layout_.features
    array = table[["n", "weight"]].to_numpy()
    assert (
        TableModel(tune=False).fit(array, table["kind"]).score(array.tolist(), table["kind"]) > 0.9
    )


def test_one_row_classes_and_missing_labels():
    table = fruit()
    table.loc[:2, "kind"] = [None, np.nan, "fig"]
    fitted = TableModel(tune=False).fit(table, "kind")
    assert (fitted.class_counts_.sum(), fitted.assessment_.n_rows) == (58, 57)
    assert "2 rows without a label" in " ".join(fitted.notes_)
    assert "one distinct row: 'fig'" in " ".join(fitted.notes_)


def test_a_table_with_no_row_to_spare():
    table = pd.DataFrame({"a": [0.5, 1.5, 4.5], "kind": [1.1, 2.5, 3.0]})
    fitted = TableModel().fit(table, "kind")
    assert fitted.assessment_ is None
    assert fitted.predict(table).tolist() == ["1.1", "2.5", "3.0"]
    with pytest.raises(ValueError, match="reject"):
        TableModel(reject=0.1).fit(table, "kind")


@pytest.mark.parametrize("learner", [*LEARNERS, DecisionTreeClassifier()])
def test_every_learner_on_sparse_rows(learner):
    y = np.arange(45) % 3
    X = sparse.hstack([np.eye(3)[y], sparse.random(45, 30, 0.1, random_state=0) / 2])
    fitted = TableModel(learner=learner, code="ova", tune=False).fit(X, y)
    assert fitted.assessment_.accuracy > 0.9
    assert fitted.linkage_.shape == (2, 4)


def test_reject_turns_away_strangers_and_the_asked_share_of_known_rows():
    X, y = points(600, n_classes=3)
    X_new, _ = points(1500, n_classes=3, seed=1)
    fitted = TableModel(tune=False, reject=0.1).fit(X, np.array(["a", "b", "Unknown"])[y])
    assert np.mean(fitted.predict(X_new) == "unknown?") == pytest.approx(0.1, abs=0.04)
    strangers = fitted.answers(X_new[:20] + 50)
    assert set(strangers["prediction"]) == {"unknown?"}
    assert set(strangers["best_guess"]) <= set(fitted.classes_)


def test_it_works_in_scikit_learn_tools():
    table = fruit()
    scores = cross_val_score(
        TableModel(tune=False), table.drop(columns="kind"), table["kind"], cv=2
    )
    assert scores.min() > 0.9


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, None, "needs labels"),
        ({}, "colour", "no column 'colour'"),
        ({}, [1, 2], "60 rows"),
        ({}, ["a"] * 60, "every row has the label 'a'"),
        ({}, [None] * 60, "no row has a label"),
        ({"reject": 5}, "kind", "between 0 and 1"),
        ({"metric": "best"}, "kind", "Choose from auto"),
        ({"class_weight": {"fig": 2}}, "kind", "names 'fig'"),
        ({"class_weight": {"pear": -1}}, "kind", "must be positive"),
        ({"learner": "own.py:make"}, "kind", "Pass the classifier itself"),
        ({"learner": "svn"}, "kind", "Choose from svm"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        TableModel(**options).fit(fruit(), y)


def test_a_measurement_for_a_target_is_refused_at_once():
    values = np.random.default_rng(0).normal(size=(6000, 2))
    with pytest.raises(ValueError, match="6,000 different values"):
        TableModel().fit(values[:, :1], values[:, 1])


def test_options_that_the_user_set_are_not_tuned():
    X, y = points(60)
    for learner in "svm:kernel=rbf,C=3.5", SVM(C=3.5):
        assert TableModel(learner=learner, metric="none").fit(X, y).settings_["C"] == "3.5"


def test_names_and_importances_are_the_tables_own(model):
    assert model.feature_names_in_.tolist() == ["weight", "ripe", "width"]
    assert model.importances_.sum() == pytest.approx(1)
    assert model.importances_.index[-1] == "width"
    assert model.importances_.is_monotonic_decreasing
    unnamed = TableModel(tune=False).fit(*points())
    assert (unnamed.n_features_in_, hasattr(unnamed, "feature_names_in_")) == (5, False)


def test_the_importances_of_a_wide_sparse_table():
    y = np.arange(90) % 3
    X = sparse.hstack([sparse.random(90, 1500, 0.005, random_state=0), np.eye(3)[y]])
    fitted = TableModel(learner="logistic", tune=False).fit(X, y)
    assert set(fitted.importances_.index[:3]) == {"1500", "1501", "1502"}


def test_every_kind_of_frame_is_matched_by_name(model):
    new = fruit(seed=1).iloc[:, ::-1]
    expected, columns = model.predict_proba(new), new.to_dict("list")
    for rows in pl.DataFrame(columns), columns, new.to_dict("records"):
        np.testing.assert_allclose(model.predict_proba(rows), expected)
    assert model.predict(new.iloc[0].to_dict()).tolist() == [new["kind"][0]]
    fitted = TableModel(tune=False).fit(pl.DataFrame(fruit().to_dict("list")), "kind")
    np.testing.assert_allclose(fitted.predict_proba(new), expected, atol=1e-6)


def test_weights_decide_between_labels_and_only_their_ratios_count():
    X, y = points(80, n_classes=2)
    both, labels = np.vstack([X, X + 0.01]), np.concatenate([y, 1 - y])
    weights = np.repeat([1, 20], 80)
    fitted, scaled = (TableModel(tune=False).fit(both, labels, weights * k) for k in (1, 2**-12))
    assert fitted.score(X, 1 - y) > 0.75
    assert fitted.assessment_.accuracy > 0.6
    np.testing.assert_allclose(fitted.predict_proba(X), scaled.predict_proba(X), atol=1e-4)


def test_a_weight_of_zero_leaves_the_row_out(model):
    table = pd.concat([fruit().assign(w=1), fruit(9, ("fig",), seed=1).assign(w=0, id="n")])
    table["id"] = range(len(table))
    fitted = TableModel(tune=False).fit(table, "kind", "w")
    assert fitted.classes_.tolist() == model.classes_.tolist()
    assert fitted.layout_.features == model.layout_.features


def test_a_neglected_class_is_named_and_class_weights_mend_it():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(400) < 30, "rare", "usual")
    X = rng.normal(size=(400, 2)) + (y == "rare")[:, None] * 0.7
    plain = TableModel(tune=False).fit(X, y)
    assert "'rare'" in plain.notes_[-1]
    assert "--balanced" in plain.notes_[-1]
    for class_weight in "balanced", {"rare": 12}:
        weighted = TableModel(tune=False, class_weight=class_weight).fit(X, y)
        assert weighted.assessment_.balanced_accuracy > plain.assessment_.balanced_accuracy + 0.08
        assert not any("--balanced" in note for note in weighted.notes_)


def test_a_failed_fit_leaves_the_old_model(model):
    twin = copy.copy(model)
    with pytest.raises(ValueError, match="two classes"):
        twin.fit(fruit(labels=("fig",)), "kind")
    assert twin.classes_ is model.classes_
