import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.commands import refusal, run
from support.tables import fruit, points

import ecoc
from ecoc import TableModel
from ecoc.tabular import DriftWarning


@pytest.fixture(scope="module")
def fitted():
    return TableModel(tune=False).fit(fruit(), "kind")


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def with_figs(seed):
    """Figs differ from plums in nothing but a value of `ripe` that was never seen."""
    table = fruit(80, ("apple", "pear", "plum", "fig"), seed)
    return table.assign(ripe=table["ripe"].mask(table["kind"] == "fig", "DRIED"))


@pytest.mark.filterwarnings("ignore::ecoc.tabular.DriftWarning")
@pytest.mark.parametrize(
    "options", [{}, {"reject": 0.02}, {"learner": "logistic"}, {"metric": "full"}]
)
def test_a_loaded_model_learns_a_new_class_from_a_new_category(options, tmp_path):
    ecoc.save(TableModel(tune=False, **options).fit(fruit(), "kind"), tmp_path / "old")
    figs = with_figs(1).query("kind == 'fig'")
    ecoc.save(ecoc.load(tmp_path / "old").update(figs), tmp_path / "new")
    updated = ecoc.load(tmp_path / "new")
    assert updated.classes_.tolist() == ["apple", "fig", "pear", "plum"]
    assert updated.class_counts_.tolist() == [20] * 4
    assert updated.evaluate(with_figs(2)).accuracy > 0.95
    assert "20 new rows" in updated.assessment_.method
    assert "say nothing of 'apple', 'pear', 'plum'" in updated.notes_[-1]


def test_batches_come_close_to_one_fit_on_all_rows():
    (X, y), new = points(800), points(2000, seed=1)
    whole = TableModel(tune=False).fit(X, y)
    grown = TableModel(tune=False).fit(X[:40], y[:40])
    first = grown.score(*new)
    for batch in np.array_split(np.arange(40, 800), 3):
        grown.update(X[batch], y[batch])
    assert grown.score(*new) > max(whole.score(*new) - 0.02, first + 0.02)


def test_the_kernel_narrows_as_the_rows_grow_unless_the_user_set_it(tmp_path):
    X = np.random.default_rng(0).uniform(0, 4, size=(2500, 2))
    y = np.hypot(*(X - 2).T) > 1.4 + 0.35 * np.sin(6 * X[:, 0])  # Few rows show only the circle.
    grown = TableModel(learner="svm:kernel=rbf", metric="none").fit(X[:60], y[:60])
    first = grown.classifier_.estimator
    kept = TableModel(learner=f"svm:kernel=rbf,C={first.C},gamma={first.gamma}", metric="none")
    for model in grown, kept.fit(X[:60], y[:60]):
        model.update(X[60:1000], y[60:1000])
    assert kept.classifier_.estimator.gamma == first.gamma < grown.classifier_.estimator.gamma
    assert grown.settings_["gamma"] == f"{grown.classifier_.estimator.gamma:.4g}"
    ecoc.save(grown, tmp_path / "m")
    assert ecoc.load(tmp_path / "m").score(X[1000:], y[1000:]) > kept.score(X[1000:], y[1000:])


def test_the_figures_come_from_rows_that_the_update_had_not_seen():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 8)), rng.integers(3, size=400)
    memoriser = TableModel(learner="svm:C=100,gamma=2", tune=False, metric="none")
    memoriser.fit(X[:100], y[:100]).update(X[100:], y[100:])
    assert memoriser.assessment_.accuracy < 0.5 < 0.9 < memoriser.score(X[100:], y[100:])


def test_one_row_keeps_the_old_figures_and_says_so(model, fitted):
    model.update(fruit(seed=1)[:1]).update(fruit(seed=2)[:1])
    assert (
        model.assessment_.method
        == f"{fitted.assessment_.method}, before the model was last updated"
    )
    assert model.class_counts_.sum() == 62


def test_an_interrupted_update_changes_nothing(model, monkeypatch):
    before, kind = model.predict_proba(fruit(seed=3)), type(model.classifier_)
    learn = kind.partial_fit

    def interrupted(self, X, *others, **options):
        learn(self, X, *others, **options)
        if X.shape[0] == 80:
            raise KeyboardInterrupt

    monkeypatch.setattr(kind, "partial_fit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.update(fruit(80, ("apple", "pear", "plum", "fig"), seed=1))
    np.testing.assert_array_equal(model.predict_proba(fruit(seed=3)), before)


def test_other_units_and_rows_seen_before_are_pointed_out(model):
    assert "100% of these rows equal rows" in " ".join(model.update(fruit()).notes_)
    table = fruit(seed=1)
    with pytest.warns(DriftWarning, match="'weight'"):
        model.update(table.assign(weight=table["weight"] * 1000))


def test_new_labels_take_the_type_of_the_old():
    model = TableModel(tune=False).fit(fruit(labels=(1, 2, 10)), "kind")
    with pytest.raises(ValueError, match="whole numbers, but the new labels are 'fig'"):
        model.update(fruit(labels=("1", "fig"), seed=1))
    assert model.update(fruit(labels=("1", "2.0", "3"), seed=1)).classes_.tolist() == [1, 2, 3, 10]


def test_the_command_leaves_the_old_file_and_reports_on_the_new(fitted, tmp_path):
    old, rows, new = tmp_path / "old.ecoc", tmp_path / "rows.csv", tmp_path / "new.ecoc"
    ecoc.save(fitted, old)
    saved = old.read_bytes()
    with_figs(1).to_csv(rows, index=False)
    assert "also an input" in refusal("update", old, rows, "-o", old)
    out = run("update", old, rows, "-o", new).out
    assert "New classes: 'fig'" in out
    assert "80 new rows" in out
    assert json.loads(run("update", old, rows, "-o", new, "--json").out)["n_training_rows"] == 140
    assert old.read_bytes() == saved
    assert run("report", new).status == 0
    assert set(pd.Series(ecoc.load(new).predict(with_figs(2)))) == {"apple", "fig", "pear", "plum"}


def test_a_model_of_format_1_can_be_updated(tmp_path):
    model = ecoc.load(Path(__file__).parents[1] / "persistence/saved/version-1/table.ecoc")
    ecoc.save(model.update(with_figs(1)), tmp_path / "new")
    assert ecoc.load(tmp_path / "new").evaluate(with_figs(2)).accuracy > 0.95


@pytest.mark.filterwarnings("ignore::ecoc.tabular.DriftWarning")
@pytest.mark.parametrize("column", ["x", "constant"])
def test_a_new_class_that_the_encoding_cannot_see_is_named(column):
    rng = np.random.default_rng(0)
    labels = rng.choice(["a", "b"], 200)
    rows = pd.DataFrame({"x": rng.normal(3 * (labels == "b")), "constant": 0.0, "label": labels})
    model = TableModel(tune=False).fit(rows[:120], "label")
    new = rows[120:].copy()
    new.loc[new.index[:15], column] += 20
    new.loc[new.index[:15], "label"] = "c"
    is_named = any("of the new 'c' were missed" in note for note in model.update(new).notes_)
    assert is_named == (column == "constant")
