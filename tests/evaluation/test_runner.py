import sys

import numpy as np
import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel
from support.comparisons import LoggingCode, assert_same_figures, small_compare

import ecoc
from ecoc.codes import DESIGNS
from ecoc.codes.base import DataFreeDesign
from ecoc.decoding import DECODERS
from ecoc.engine import stratified_folds
from ecoc.evaluation import runner
from ecoc.tabular import LEARNERS


def blobs(sizes, n_features=3):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(y), n_features)) + 2 * y[:, None], y


def test_figures_equal_those_of_a_scikit_learn_loop():
    table = ecoc.load_dataset("glass")
    result = small_compare(table, learners=["svm:C=10:tol=1e-6", "logistic:C=2"], baselines=True)
    folds = stratified_folds(np.unique(table.y, return_inverse=True)[1], 3, 0)
    peers = {
        "svm:C=10:tol=1e-6": OneVsRestClassifier(SVC(C=10, tol=1e-6)),
        "SVC": SVC(C=10),
        "multinomial": LogisticRegression(C=2),
    }
    scores = ["accuracy", "balanced_accuracy"]
    for learner, peer in peers.items():
        model = make_pipeline(StandardScaler(), peer)
        expected = cross_validate(model, table.X, table.y, cv=folds, scoring=scores)
        for score in scores:
            assert list(result.select(learner=learner).folds[score]) == pytest.approx(
                expected[f"test_{score}"]
            )


def test_the_summary_of_repeated_folds():
    result = small_compare("wine", codes=["ovo", "hecoc"], cv=5, repeats=2)
    folds, row = result.select(code="ovo").folds, result.summary().iloc[0]
    assert folds["fold"].tolist() == list(range(10))
    assert folds.groupby("repeat")["n_test"].sum().tolist() == [178, 178]
    assert folds["accuracy"][:5].tolist() != folds["accuracy"][5:].tolist()
    mean, spread = folds["accuracy"].mean(), folds["accuracy"].std()
    for column, factor in ("accuracy_margin", 1 / 10), ("accuracy_corrected", 1 / 10 + 1 / 4):
        _, upper = stats.t.interval(0.95, 9, mean, spread * np.sqrt(factor))
        assert row["accuracy"] + row[column] == pytest.approx(upper)
    assert result.summary()[["length", "min_distance"]].to_numpy().tolist() == [[3, 1], [2, 1]]
    assert result.ranking() is None


def test_designs_see_the_same_scaled_training_rows_and_no_others():
    seen = []

    def spy(X, y):
        seen.append((X.copy(), y))
        X *= 0  # Which must harm no other method.
        return 2 * np.eye(3) - 1

    result = small_compare(blobs([30, 15, 6]), codes={"a": spy, "b": spy, "ova": "ova"})
    assert len(seen) == 6
    for (X, y), (twin, _) in zip(seen[::2], seen[1::2], strict=True):
        assert np.bincount(y).tolist() == [20, 10, 4]
        assert np.allclose([X.mean(axis=0), X.std(axis=0) - 1], 0)
        assert np.array_equal(X, twin)
    assert result.scores()["ova"].item() > 0.8


@pytest.mark.parametrize(
    "code", [name for name, kind in DESIGNS.items() if not issubclass(kind, DataFreeDesign)]
)
def test_shuffled_labels_give_chance_accuracy(code):
    # With as many features as training rows, a column fitted on test rows would learn them.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(160, 80)), rng.permutation(160) % 4
    accuracy = small_compare((X, y), codes=code, learners="svm:C=10", cv=2).scores().iloc[0, 0]
    assert abs(accuracy - 0.25) < 3 * np.sqrt(0.25 * 0.75 / 160)


def test_every_decoder_shares_one_fit(tmp_path):
    code = LoggingCode(tmp_path)
    data = blobs([12, 12, 12])
    result = small_compare(data, codes=code.spec, decoders=list(DECODERS), cv=2)
    assert len(code.calls()) == 2
    assert (result.scores() > 0.7).all(axis=None)
    assert list(result.scores()) == list(DECODERS)


def test_every_named_learner_runs():
    result = small_compare(blobs([12, 12, 12]), learners=[*LEARNERS, "tree"], cv=2)
    assert (result.scores() > 0.7).all(axis=None)


def test_rare_classes_break_nothing():
    result = small_compare(blobs([20, 20, 2, 1]), codes=["hecoc", 2 * np.eye(4) - 1], cv=10)
    assert set(result.folds["status"]) == {"ok"}
    assert result.select(code="matrix").folds["n_test"].sum() == 42
    assert result.settings["datasets"]["data"]["untested_classes"] == 1


def test_text_gaps_and_sparse_rows():
    X, y = blobs([15, 15, 15])
    frame = pd.DataFrame({"gappy": np.where(X[:, 0] > 4, np.nan, 1), "text": [f"v{k}" for k in y]})
    result = small_compare({"frame": (frame, y), "sparse": (sparse.csr_array(np.eye(3)[y]), y)})
    assert result.scores()["ova"].to_dict() == {"frame": 1, "sparse": 1}


def test_a_failure_loses_nothing_else():
    def fussy(X, y):
        if len(y) == 100:
            raise RuntimeError("not\niris")
        return 2 * np.eye(3) - 1

    decoders = {"likelihood": "likelihood", "broken": lambda book, scores: 1 / 0}
    result = small_compare(["iris", "wine"], codes=["ovo", fussy, "ova"], decoders=decoders)
    errors = result.summary().set_index(["dataset", "code", "decoder"])["error"]
    assert errors["iris", "fussy", "likelihood"] == "RuntimeError: not iris"
    assert errors["wine", "ova", "broken"].startswith("ZeroDivisionError")
    assert errors["wine", "fussy", "likelihood"] == ""
    assert set(result.ranking().mean_ranks.index) == {"ovo, likelihood", "ova, likelihood"}


def test_a_method_that_exits_ends_only_itself():
    result = small_compare(codes={"quits": lambda X, y: sys.exit(3), "ovo": "ovo"})
    assert result.scores("error").iloc[0].to_dict() == {"quits": "SystemExit: 3", "ovo": ""}


def test_a_quick_fit_that_loaded_compiled_code_is_timed_again(monkeypatch):
    attempts = []

    def attempt(*_):
        attempts.append({"likelihood": {"fit_time": len(attempts)}})
        if len(attempts) == 1:
            with global_compiler_lock:
                pass
        return attempts[-1]

    monkeypatch.setattr("ecoc.evaluation.scoring._attempt", attempt)
    assert small_compare().folds["fit_time"].tolist() == [1, 2, 3]


def test_columns_that_did_not_converge_are_counted():
    learners = {"ours": "logistic:max_iter=1", "theirs": LogisticRegression(max_iter=1)}
    result = small_compare(learners=learners | {"fine": "logistic"})
    assert result.scores("unconverged").iloc[0].to_dict() == {"ours": 9, "theirs": 9, "fine": 0}


def test_repairs_are_rows_answered_rightly_despite_a_wrong_column():
    result = small_compare("vehicle", codes=["hecoc", "exhaustive"], decoders="attenuated-hamming")
    repaired = result.scores("repaired").iloc[0]
    assert repaired["exhaustive"] > repaired["hecoc"]
    assert result.folds["yule_q"].dropna().between(-1, 1).all()


def test_scoring_in_chunks_changes_nothing(monkeypatch):
    whole = small_compare("glass", codes=["ovo", "subclass"], cv=2)
    monkeypatch.setattr("ecoc.evaluation.scoring._SCORES_AT_ONCE", 500)
    assert_same_figures(small_compare("glass", codes=["ovo", "subclass"], cv=2), whole)
    assert whole.folds["q_pairs"].min() > 0


def test_tuning_sees_training_rows_only(monkeypatch):
    sizes = []
    for search in ecoc.ECOCClassifierCV, GridSearchCV:
        fit = search.fit
        monkeypatch.setattr(
            search, "fit", lambda s, X, y, fit=fit: sizes.append(len(y)) or fit(s, X, y)
        )
    learners = ["logistic:C=1e-9", "tree"]
    folds = small_compare(learners=learners, tune=True, baselines=True, cv=2).folds
    assert sizes == [75] * 6
    assert (folds["accuracy"] > 0.85).all()
    names = folds.groupby("learner")["tuned"].first().str.replace(r"=\S+", "", regex=True)
    assert names.to_dict() == {learners[0]: "C", "tree": "", "SVC": "C gamma", "multinomial": "C"}


def test_a_rerun_is_the_same_in_any_order_and_a_seed_changes_it():
    first = small_compare(codes=["dense", "hecoc"], learners="tree")
    second = small_compare(codes=["hecoc", "dense"], learners="tree")
    reordered = second.folds.sort_values(["fold", "code"], ignore_index=True)
    assert_same_figures(first, type(second)(reordered, {}))
    reseeded = small_compare(codes=["dense", "hecoc"], learners="tree", random_state=1)
    assert not reseeded.folds["accuracy"].equals(first.folds["accuracy"])


@pytest.mark.parametrize(("seconds", "backends"), [(1e9, [None]), (0, [None, -1])])
def test_processes_start_only_for_a_grid_that_proves_slow(seconds, backends, monkeypatch):
    asked = []
    monkeypatch.setattr(runner, "_SECONDS_WORTH_PROCESSES", seconds)
    monkeypatch.setattr(runner, "Parallel", lambda n, **kw: asked.append(n) or Parallel(1, **kw))
    automatic = small_compare(n_jobs="auto")
    assert asked == backends
    assert_same_figures(automatic, small_compare())


def test_things_of_one_name_stay_apart():
    codes = [lambda X, y: 2 * np.eye(3) - 1, lambda X, y: [[1, 1], [-1, 1], [0, -1]], "ovo", "ovo"]
    lengths = small_compare(codes=codes, cv=2).scores("length").iloc[0]
    assert lengths.to_dict() == {"<lambda>": 3, "<lambda> (2)": 2, "ovo": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"codes": ["ova", "hecok"]}, "Unknown code 'hecok'"),
        ({"decoders": "nearest"}, "Unknown decoder"),
        ({"learners": [3]}, "classifier"),
        ({"learners": "svm:kernel=precomputed"}, "precomputed"),
        ({"codes": []}, "codes is empty"),
        ({"cv": 1}, "cv must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**9}, "limit"),
        ({"random_state": -1}, "random_state must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"datasets": [3]}, "A data set is"),
        ({"datasets": (np.eye(3), [0, 1, 2])}, "two classes of two or more rows"),
    ],
)
def test_slips_are_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        small_compare(**options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
