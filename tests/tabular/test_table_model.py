import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
from support.tables import fruit, points

from ecoc import SVM, ECOCClassifier, ECOCClassifierCV, TableModel
from ecoc.tabular import LEARNERS, Assessment, TableEncoder, recipe
from ecoc.tabular import model as model_module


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
    monkeypatch.setattr(model_module, "_BATCH_CELLS", 30)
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


@pytest.mark.parametrize("n_rows_cross_validated", [2000, 10])
def test_no_step_sees_a_held_out_row(monkeypatch, n_rows_cross_validated):
    X, y = points()
    seen, trials = [], []

    def spy(owner, method, record):
        original = getattr(owner, method)

        def spying(self, rows, *others, **options):
            record(rows)
            return original(self, rows, *others, **options)

        monkeypatch.setattr(owner, method, spying)

    sizes = []
    spy(TableEncoder, "fit", lambda rows: seen.append(set(rows.index)))
    spy(TableEncoder, "transform", lambda rows: trials.append((seen[-1], set(rows.index))))
    for owner in ECOCClassifier, ECOCClassifierCV:
        spy(owner, "fit", lambda rows: sizes.append((len(rows), len(seen[-1]))))
    monkeypatch.setattr(recipe, "_CROSS_VALIDATED_ROWS", n_rows_cross_validated)
    fitted = TableModel(learner="logistic").fit(X, y)

    tests = [(known, rows) for known, rows in trials if rows != known]
    assert all(known.isdisjoint(rows) for known, rows in tests)
    assert sum(len(rows) for _, rows in tests) == fitted.assessment_.n_rows
    assert fitted.assessment_.n_rows == (40 if n_rows_cross_validated > 40 else 8)
    assert all(given == known for given, known in sizes)
    assert sizes[-1] == (40, 40)


def test_copies_of_noise_score_no_better_than_chance():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(90, 5)), (4, 1)), np.tile(np.arange(90) % 3, 4)
    memoriser = SVM(C=100, gamma=5)
    fitted = TableModel(learner=memoriser, tune=False).fit(X, y)
    assert fitted.score(X, y) > 0.9
    assert fitted.assessment_.accuracy < 0.5
    assert "270 rows equal to an earlier one" in fitted.notes_[0]


def test_tuning_finds_a_narrow_kernel_on_a_sample(monkeypatch):
    X = np.random.default_rng(0).uniform(0, 4, size=(900, 2))
    y = X.astype(int).sum(axis=1) % 2
    monkeypatch.setattr(recipe, "_CROSS_VALIDATED_ROWS", 10)
    monkeypatch.setattr(recipe, "_TUNING_ROWS", 300)
    tuned, plain = (TableModel(tune=tune).fit(X, y) for tune in (True, False))
    assert tuned.assessment_.accuracy > plain.assessment_.accuracy + 0.15
    assert tuned.classifier_.n_samples_fit_ == 900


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


def test_the_figures_agree_with_scikit_learn_and_scipy():
    true, answered = np.random.default_rng(0).choice(3, size=(2, 200), p=[0.6, 0.3, 0.1])
    found = Assessment(
        confusion=metrics.confusion_matrix(true, answered, labels=range(4)), method=""
    )
    assert found.accuracy == metrics.accuracy_score(true, answered)
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(true, answered))
    wilson = binomtest(int((true == answered).sum()), 200).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(tuple(wilson))
    mistakes = pd.DataFrame({"t": true, "a": answered})[true != answered].value_counts()
    assert [pair[2] for pair in found.confused_pairs(3)] == mistakes[:3].tolist()
