"""Serving: standard input, decision rules, rare classes, and what is imported."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score
from support.commands import refusal, run
from support.files import written

import ecoc

COST = np.array([[0, 1, 1], [1, 0, 1], [30, 30, 0]])


def faults(seed):
    random = np.random.default_rng(seed)
    classes = random.choice(3, 300, p=[0.5, 0.44, 0.06])
    heat = (random.normal(size=300) + 4 * (classes == 1) + 0.5 * (classes == 2)).round(2)
    return pd.DataFrame({"heat": heat, "hum": random.normal(size=300).round(2), "class": classes})


NEW = faults(1)


def parsed(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(scope="module")
def model():
    return ecoc.TableModel(tune=False, random_state=0).fit(faults(0), "class")


@pytest.fixture
def saved(tmp_path):
    def save(model):
        ecoc.save(model, tmp_path / "m")
        return tmp_path / "m"

    return save


def test_standard_input_is_read_like_a_file(model, saved, tmp_path):
    path, rows = saved(model), written(tmp_path, NEW)
    for dash in [], ["-"]:
        assert run("predict", path, *dash, stdin=rows.read_bytes()) == run("predict", path, rows)
    assert "Cannot read standard input: it is empty" in refusal("predict", path)


def test_a_missed_rare_class_is_named(model, saved, tmp_path):
    _, out, err = run("predict", saved(model), written(tmp_path, NEW))
    answers, is_rare = parsed(out)["prediction"], NEW["class"] == 2
    assert f"Balanced accuracy: {balanced_accuracy_score(NEW['class'], answers):.4f}" in err
    assert f"missed: '2' ({(answers[is_rare] == 2).sum()} of {is_rare.sum()} right)" in err
    assert "ecoc evaluate" in err


def test_labels_that_are_numbers_match_however_they_are_spelt(model, saved, tmp_path):
    path, spelt = saved(model), NEW.assign(**{"class": NEW["class"].map("+{}.0".format)})
    plain = run("predict", path, written(tmp_path, NEW))
    assert run("predict", path, written(tmp_path, spelt)) == plain


def test_drift_is_reported(model, saved, tmp_path):
    path = saved(model)
    assert "'hum'" not in run("predict", path, written(tmp_path, NEW)).err
    assert "'hum'" in run("predict", path, written(tmp_path, NEW.assign(hum=NEW.hum * 100))).err


@pytest.mark.parametrize("kind", ["table", "frozen table", "columns"])
def test_a_saved_cost_rule_is_served(model, saved, tmp_path, kind):
    X, y = faults(0)[["heat", "hum"]], faults(0)["class"]
    if kind == "table":
        rule = ecoc.DecisionRule(model, cost=COST)
    else:
        inner = FrozenEstimator(model) if "table" in kind else ecoc.ECOCClassifier(calibration_cv=3)
        rule = ecoc.DecisionRule(inner, cost=COST).fit(X, y)
    answers = parsed(run("predict", saved(rule), written(tmp_path, NEW), "--top", 3).out)
    probabilities = rule.predict_proba(NEW[["heat", "hum"]])
    cheapest = (probabilities @ COST).argmin(axis=1)
    assert (cheapest != probabilities.argmax(axis=1)).any()
    assert answers["prediction"].tolist() == cheapest.tolist()
    np.testing.assert_allclose(
        answers["probability"], probabilities[range(300), cheapest], atol=1e-4
    )
    assert (answers.filter(like="prediction").sum(axis=1) == 0 + 1 + 2).all()


def test_a_rule_that_rejects_gives_its_best_guess(model, saved, tmp_path):
    rule = ecoc.DecisionRule(FrozenEstimator(model), cost=COST, reject=0.2)
    rule.fit(NEW[["heat", "hum"]], NEW["class"])
    _, out, err = run("predict", saved(rule), written(tmp_path, NEW))
    assert parsed(out)["prediction"].tolist() == rule.predict(NEW[["heat", "hum"]]).tolist()
    assert parsed(out)["best_guess"].isin([0, 1, 2]).all()
    assert "Answered -1 for" in err


def test_predicting_imports_no_scikit_learn(model, saved, tmp_path):
    arguments = ["-m", "ecoc", "predict", saved(model), written(tmp_path, NEW)]
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "sklearn" not in done.stderr


def test_inspect_describes_a_model(model, saved):
    out = " ".join(run("inspect", saved(model)).out.split())
    assert f"Held-out accuracy: {model.assessment_.accuracy:.4f}" in out
    assert "Target: 'class'" in out
    assert "Numeric: 2 ('heat', 'hum')" in out
    assert "without the rule" in run("inspect", saved(ecoc.DecisionRule(model, cost=COST))).out
    bare = ecoc.ECOCClassifier().fit(NEW[["heat"]], NEW["class"])
    assert "1 feature: 'heat'" in run("inspect", saved(bare)).out
