import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from support.tables import fruit, points

from ecoc import TableModel
from ecoc.tabular._overlap import RowSketch
from ecoc.tabular._splits import row_hashes


@pytest.fixture(scope="module")
def model():
    return TableModel(tune=False).fit(fruit(), "kind")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_the_figures_are_those_of_the_models_answers(form):
    (X, y), (X_new, y_new) = points(80), points(200, seed=1)
    fitted, weights = TableModel(tune=False).fit(form(X), y), np.arange(200) % 4
    found = fitted.evaluate(form(X_new), y_new, weights)
    assert found.accuracy == pytest.approx(fitted.score(form(X_new), y_new, weights))
    loss = metrics.log_loss(y_new, fitted.predict_proba(form(X_new)), sample_weight=weights)
    assert found.log_loss == pytest.approx(loss, rel=1e-5)
    assert fitted.evaluate(form(X_new), y_new.astype(float).astype(str)).n_rows == 200
    assert fitted.evaluate(form(X_new), y_new, group=np.arange(200) // 5).n_groups == 40


def test_fresh_rows_raise_no_note(model):
    found = model.evaluate(fruit(seed=1).iloc[:, ::-1])
    assert (found.accuracy, found.notes) == (1, [])
    assert set(found.drift) == {"weight", "ripe", "width"}


def test_strange_missing_and_respelled_labels(model):
    table = fruit(seed=1)
    table["kind"] = table["kind"].str.upper()
    table.loc[:2, "kind"] = ["fig", None, "fig"]
    table.loc[5, "kind"] = "APPLE" if table.loc[5, "kind"] != "APPLE" else "PEAR"
    found = model.evaluate(table, "kind")
    assert found.labels.tolist() == ["apple", "pear", "plum", "fig"]
    assert (found.n_rows, found.accuracy) == (59, 56 / 59)
    assert np.isfinite(found.log_loss)
    assert [one.row for one in found.mistakes] == ["005x"]
    assert "2 rows of classes that the model does not know: 'fig'" in " ".join(found.notes)


def test_drift_names_the_column(model):
    table = fruit(seed=1)
    found = model.evaluate(table.assign(weight=table["weight"] / 1000))
    assert [name for name, column in found.drift.items() if column["drifted"]] == ["weight"]


def test_training_rows_are_noticed(model):
    found = model.evaluate(pd.concat([fruit()[:20], fruit(seed=1)]))
    assert "25% of these rows equal rows that the model was trained on" in found.notes[0]
    hashes = row_hashes(np.random.default_rng(0).normal(size=(80_000, 2)))
    sketch = RowSketch.of(hashes[:30_000]).extended(hashes[30_000:40_000])
    assert 45 < int(sketch.notes(hashes)[0].split()[1].rstrip("%")) < 55
    assert not sketch.notes(hashes[40_000:])


def test_bad_input_is_named(model):
    with pytest.raises(NotFittedError):
        TableModel().evaluate(fruit(), "kind")
    causes = {
        "Labels are needed": (fruit().drop(columns="kind"),),
        "no column 'sort'": (fruit(), "sort"),
        "lacks columns.*'ripe'": (fruit().drop(columns="ripe"),),
        "the right labels": (fruit(), "ripe"),
        "one label each": (fruit(), ["apple"]),
        r"needs \(n_rows, 3\)": (np.ones((2, 2)), ["apple"] * 2),
    }
    for cause, arguments in causes.items():
        with pytest.raises(ValueError, match=cause):
            model.evaluate(*arguments)


@pytest.mark.parametrize("labels", [("a", "a ", "A"), (1.5, 2.0, 3.25), ("NA", "None", "nan")])
def test_labels_that_look_alike_or_missing_find_their_classes(labels):
    fitted = TableModel(tune=False, class_weight={labels[1]: 2}).fit(fruit(labels=labels), "kind")
    found = fitted.evaluate(fruit(labels=labels, seed=1))
    assert found.accuracy == 1
    assert not any("spelling" in note for note in found.notes)
