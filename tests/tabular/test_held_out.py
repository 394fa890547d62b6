import numpy as np
import pandas as pd
import pytest
from support.tables import points, visits

import ecoc
from ecoc import TableModel
from ecoc.tabular import GroupWarning, _possible_groups

MEMORISER = {"learner": "svm:kernel=rbf,C=100,gamma=2", "tune": False, "metric": "none"}


@pytest.mark.parametrize("how", ["by name", "by values", "by both signs"])
def test_whole_groups_are_held_out(how, tmp_path):
    table = visits(name="patient_id" if how == "by both signs" else "patient")
    group = "patient" if how == "by name" else None
    if how == "by values":
        group = table.pop("patient").to_numpy()
    fitted = TableModel(group=group, **MEMORISER).fit(table, "label")
    assert fitted.layout_.features == list("abcd")
    assert fitted.assessment_.accuracy < 0.55
    assert fitted.assessment_.n_groups == 45
    assert np.ptp(fitted.assessment_.interval) > 0.2
    answers = fitted.held_out_answers()
    assert answers.groupby((answers["row"] - 1) // 6)["fold"].nunique().max() == 1
    ecoc.save(fitted, tmp_path / "m.ecoc")
    assert ecoc.load(tmp_path / "m.ecoc").group == ("patient" if how == "by name" else None)


@pytest.mark.parametrize("trial_rows", [5000, 200])
def test_a_column_with_one_sign_gets_both_figures(monkeypatch, trial_rows):
    monkeypatch.setattr(_possible_groups, "_TRIAL_ROWS", trial_rows)
    with pytest.warns(GroupWarning, match="known values of 'patient'"):
        found = TableModel(**MEMORISER).fit(visits(), "label").assessment_
    assert found.new_values.accuracy < 0.55 < 0.9 < found.accuracy
    assert found.new_values.scope == "new values of 'patient'"
    assert ("sample of 200 rows" in found.new_values.method) == (trial_rows == 200)


@pytest.mark.filterwarnings("ignore::ecoc.tabular.GroupWarning")
@pytest.mark.parametrize("signal", [0, 2.5])
def test_the_figure_for_new_values_is_what_new_values_score(signal):
    """Where the measurements tell the class as well, the model must not go by the name alone."""
    table = visits(270)
    for column, label in zip("abc", ["ash", "elm", "oak"], strict=True):
        table[column] += signal * (table["label"] == label)
    old, later = table[: 70 * 6], table[70 * 6 :]
    fitted = TableModel(tune=False, metric="diagonal").fit(old, "label")
    found, accuracy = fitted.assessment_, fitted.evaluate(later).accuracy
    assert found.accuracy > 0.95
    assert (found.new_values or found).accuracy == pytest.approx(accuracy, abs=0.12)
    assert (accuracy > 0.8) == (signal > 0)


def test_a_harmless_column_named_like_an_identifier_gets_one_figure():
    X, y = points(200)
    table = pd.DataFrame(X).assign(store_id=[f"S{n // 8}" for n in range(200)])
    fitted = TableModel(learner="logistic", tune=False).fit(table, y)
    assert fitted.layout_.possible_groups == ["store_id"]
    assert (fitted.assessment_.scope, fitted.assessment_.new_values) == (None, None)


def test_flipped_labels_are_the_most_suspect(tmp_path):
    data, rng = ecoc.load_dataset("segment"), np.random.default_rng(0)
    y = data.y.to_numpy(copy=True)
    flipped, labels = rng.choice(len(y), len(y) // 20, replace=False), np.unique(y)
    y[flipped] = labels[
        (np.searchsorted(labels, y[flipped]) + rng.integers(1, 7, len(flipped))) % 7
    ]
    table = data.X.assign(id=[f"row-{number}" for number in range(len(y))])
    fitted = TableModel(tune=False, metric="none").fit(table, y, hold_out_all=True)
    answers = fitted.held_out_answers()
    assert sorted(answers["row"]) == list(range(1, len(y) + 1))
    assert answers["label"].tolist() == y[answers["row"] - 1].tolist()
    assert np.isin(answers["row"][:50] - 1, flipped).mean() >= 0.8
    assert int(fitted.assessment_.mistakes[0].row.removeprefix("row-")) in flipped

    ecoc.save(fitted, tmp_path / "m.ecoc")
    with pytest.raises(ValueError, match="no held-out rows"):
        ecoc.load(tmp_path / "m.ecoc").held_out_answers()
