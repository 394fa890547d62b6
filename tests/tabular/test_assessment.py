import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from ecoc.tabular._assessment import Assessment, Outcomes


def assessed(true, probabilities, groups=None, weights=None):
    return Assessment.of(
        Outcomes.of(true, probabilities),
        labels=np.arange(probabilities.shape[1]),
        method="",
        groups=np.arange(len(true)) if groups is None else groups,
        weights=weights,
        names=pd.Series(range(len(true))),
    )


def answers(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([2, 1, 0.5, 0.1], n_rows)
    return rng.choice(3, n_rows, p=[0.6, 0.3, 0.1]), probabilities


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 5, 200)])
def test_the_figures_agree_with_scikit_learn(weights):
    true, probabilities = answers()
    found, pair = assessed(true, probabilities, weights=weights), (true, probabilities.argmax(1))
    given = {"sample_weight": weights}
    assert found.accuracy == pytest.approx(metrics.accuracy_score(*pair, **given))
    assert found.baseline == pytest.approx(metrics.accuracy_score(true, 0 * true, **given))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair, **given))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro", **given))
    loss = metrics.log_loss(true, probabilities, labels=range(4), **given)
    assert found.log_loss == pytest.approx(loss)
    scores = metrics.precision_recall_fscore_support(
        *pair, labels=range(4), zero_division=np.nan, **given
    )
    np.testing.assert_allclose(found.by_class[["precision", "recall", "f1"]].T, scores[:3])
    np.testing.assert_array_equal(found.confusion, metrics.confusion_matrix(*pair, labels=range(4)))
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["classes"][3]["recall"] is None


def test_interval_calibration_and_mistakes_of_independent_rows():
    true, probabilities = answers()
    found, answered = assessed(true, probabilities), probabilities.argmax(axis=1)
    wilson = binomtest(int((true == answered).sum()), 200).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(tuple(wilson))
    curve = calibration_curve(true == answered, probabilities.max(axis=1), n_bins=10)
    np.testing.assert_allclose(found.calibration[:, :0:-1].T, curve)
    pairs = pd.DataFrame({"t": true, "a": answered})[true != answered].value_counts()
    assert [pair[2] for pair in found.confused_pairs(3)] == pairs[:3].tolist()
    lead = probabilities.max(axis=1) * (true != answered)
    assert [int(one.row) for one in found.mistakes[:5]] == np.argsort(-lead)[:5].tolist()


@pytest.mark.parametrize("all_right", [False, True])
def test_copies_do_not_narrow_the_interval(all_right):
    true, probabilities = answers(50)
    true, copies = probabilities.argmax(axis=1) if all_right else true, np.repeat(range(50), 8)
    copied = assessed(true[copies], probabilities[copies], groups=copies)
    assert copied.interval == pytest.approx(assessed(true, probabilities).interval)
    assert (copied.n_rows, copied.n_groups) == (400, 50)


@pytest.mark.parametrize("concentration", [0.5, 5, 1000])
def test_the_interval_covers_the_truth_however_alike_a_groups_rows_are(concentration):
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(300):
        groups = np.repeat(range(30), rng.integers(2, 30, 30))
        chances = rng.beta(0.75 * concentration, 0.25 * concentration, 30)[groups]
        right = (rng.random(len(groups)) < chances).astype(int)
        low, high = assessed(np.ones_like(right), np.eye(2)[right], groups).interval
        covered.append(low < 0.75 < high)
        widths.append(high - low)
    assert 0.91 < np.mean(covered) < 0.995
