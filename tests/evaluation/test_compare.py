import sys

import numpy as np
import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock
from scipy import sparse, stats
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support.comparisons import assert_same_figures, blobs, made_up, small_compare

import ecoc
from ecoc.codes import DESIGNS, DataFreeDesign, Design
from ecoc.decoding import DECODERS
from ecoc.engine import Code
from ecoc.tabular import LEARNERS


def test_figures_equal_those_of_a_scikit_learn_loop():
    table = ecoc.load_dataset("glass")
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(table.X, table.y))
    learners = ["svm:C=10:tol=1e-6", "logistic:C=2"]
    result = small_compare(table, learners=learners, baselines=True, cv=folds)
    peers = {
        "svm:C=10:tol=1e-6": OneVsRestClassifier(SVC(C=10, tol=1e-6)),
        "logistic:C=2": ecoc.ECOCClassifier(ecoc.Logistic(C=2), code="ova"),
        "SVC": SVC(C=10),
        "multinomial": LogisticRegression(C=2),
    }
    for learner, peer in peers.items():
        scorers = {"accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy"}
        scorers["macro_f1"] = "f1_macro"
        if hasattr(peer, "predict_proba"):
            scorers["log_loss"] = "neg_log_loss"
        model = make_pipeline(StandardScaler(), peer)
        expected = cross_validate(model, table.X, table.y, cv=folds, scoring=scorers)
        for score in scorers:
            found = list(result.select(learner=learner).folds[score])
            assert found == pytest.approx(abs(expected[f"test_{score}"]), rel=1e-4)
    assert result.select(learner="SVC").folds["log_loss"].isna().all()


def test_weights_count_in_fits_and_scores_and_zero_leaves_a_row_out():
    X, y = blobs([30, 30, 30], 1)
    weights = np.random.default_rng(0).integers(4, size=90) * (1 + 3 * (y == 1))
    split = np.arange(0, 90, 2), np.arange(1, 90, 2)
    found = small_compare((X, y), sample_weight=weights, cv=[split], baselines=True)
    train, test = (rows[weights[rows] > 0] for rows in split)
    X, weights = StandardScaler().fit(X[train]).transform(X), weights / weights[weights > 0].mean()
    peer = LogisticRegression().fit(X[train], y[train], weights[train])
    options = {"sample_weight": weights[test]}
    expected = [
        len(test),
        f1_score(y[test], peer.predict(X[test]), average="macro", **options),
        log_loss(y[test], peer.predict_proba(X[test]), **options),
    ]
    row = found.select(learner="multinomial").folds.iloc[0]
    assert row[["n_test", "macro_f1", "log_loss"]].tolist() == pytest.approx(expected, rel=1e-4)


def test_calibration_gives_svms_a_log_loss_near_that_of_the_true_model():
    X, y = blobs([60, 60, 60], 1)
    options = {"learners": "svm", "baselines": True, "cv": 2}
    plain, calibrated = (
        small_compare((X, y), calibrate=on, **options).scores("log_loss").iloc[0]
        for on in (False, True)
    )
    assert plain.isna().tolist() == [True, True, False]
    true_probabilities = softmax(-((X - [0, 2, 4]) ** 2) / 2, axis=1)
    assert (abs(calibrated - log_loss(y, true_probabilities)) < 0.2).all()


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


def test_every_decoder_shares_one_fit():
    calls = []
    data, code = blobs([12, 12, 12]), lambda X, y: calls.append(y) or 2 * np.eye(3) - 1
    result = small_compare(data, codes=code, decoders=list(DECODERS), cv=2)
    assert len(calls) == 2
    assert (result.scores() > 0.7).all(axis=None)
    assert list(result.scores()) == list(DECODERS)


def test_every_named_learner_runs():
    result = small_compare(blobs([12, 12, 12]), learners=list(LEARNERS), cv=2)
    assert (result.scores() > 0.7).all(axis=None)


def test_rare_classes_break_nothing():
    result = small_compare(blobs([20, 20, 2, 1]), codes=["hecoc", 2 * np.eye(4) - 1], cv=10)
    assert set(result.folds["status"]) == {"ok"}
    assert result.select(code="matrix").folds["n_test"].sum() == 42
    assert result.settings["datasets"]["data"]["untested_classes"] == 1


def test_text_gaps_and_sparse_rows():
    X, y = blobs([15, 15, 15])
    frame = pd.DataFrame({"gappy": np.where(X[:, 0] > 4, np.nan, 1), "text": [f"v{k}" for k in y]})
    sets = {"frame": (frame, y), "sparse": (sparse.csr_array(np.eye(3)[y]), y)}
    result = small_compare(sets, keep={"frame": ["text"]})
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

    monkeypatch.setattr("ecoc.evaluation._scoring._attempt", attempt)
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
    monkeypatch.setattr("ecoc.evaluation._scoring._SCORES_AT_ONCE", 500)
    assert_same_figures(small_compare("glass", codes=["ovo", "subclass"], cv=2), whole)
    assert whole.folds["q_pairs"].min() > 0


def test_tuning_sees_training_rows_only_and_treats_baselines_alike():
    sizes = set()

    def spy(X, y):
        sizes.add(len(y))
        return 2 * np.eye(3) - 1

    learners = ["logistic:C=1e-9", "tree"]
    folds = small_compare(codes=spy, learners=learners, tune=True, baselines=True, cv=2).folds
    assert sizes == {60, 75}
    assert (folds["accuracy"] > 0.85).all()
    names = folds.groupby("learner")["tuned"].first().str.replace(r"=\S+", "", regex=True)
    assert names.to_dict() == {learners[0]: "C", "tree": "", "SVC": "C gamma", "multinomial": "C"}


def test_each_decoder_is_tuned_as_it_would_be_alone():
    def timid(book, scores):  # It hears only small scores, so it needs a small C.
        return -np.where(abs(scores) < 0.9, scores, 0) @ book.T

    decoders = {"likelihood": "likelihood", "timid": timid, "broken": lambda book, scores: 1 / 0}
    options = {"codes": "ovo", "tune": True, "cv": 2}
    together = small_compare("wine", decoders=decoders, **options)
    for name in "likelihood", "timid":
        alone = small_compare("wine", decoders={name: decoders[name]}, **options).folds
        shared = together.select(decoder=name).folds.reset_index(drop=True)
        pd.testing.assert_frame_equal(shared[["tuned", "accuracy"]], alone[["tuned", "accuracy"]])
    assert together.scores()["timid"].item() > 0.85
    assert together.scores("error")["broken"].item().startswith("ZeroDivisionError")


@pytest.mark.parametrize("metric", ["diagonal", "full"])
def test_a_metric_helps_every_method_and_is_blind_to_test_rows(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 25))
    sets = {"signal": (X, np.digitize(X[:, 0], [-0.5, 0.5])), "noise": (X, np.arange(240) % 3)}
    options = {"learners": "svm", "baselines": True, "cv": 2}
    plain, learned = (small_compare(sets, metric=m, **options).scores() for m in (None, metric))
    assert ((learned - plain).loc["signal", ["ova", "SVC (baseline)"]] > 0.1).all()
    assert (abs(learned.loc["noise"] - 1 / 3) < 0.1).all()


def test_a_metric_gives_the_figures_of_a_pipeline():
    X, y = blobs([40, 40, 40], 1)
    X, cv = np.hstack([X, X[::-1] % 1]), StratifiedKFold(2)
    result = small_compare((X, y), metric="diagonal", cv=cv, baselines=True)
    pipeline = make_pipeline(StandardScaler(), ecoc.LearnedMetric(), SVC(gamma=1))
    expected = cross_validate(pipeline, X, y, cv=cv)["test_score"]
    assert list(result.select(learner="SVC").folds["accuracy"]) == pytest.approx(expected)


def test_a_rerun_is_the_same_in_any_order_and_a_seed_changes_it():
    first = small_compare(codes=["dense", "hecoc"], learners="tree")
    second = small_compare(codes=["hecoc", "dense"], learners="tree")
    reordered = second.folds.sort_values(["fold", "code"], ignore_index=True)
    assert_same_figures(first, type(second)(reordered, {}))
    reseeded = small_compare(codes=["dense", "hecoc"], learners="tree", random_state=1)
    assert not reseeded.folds["accuracy"].equals(first.folds["accuracy"])


def test_classes_are_instantiated_and_short_names_are_used():
    class Chain(Design):
        def design(self, task):
            return Code.of_classes([[1, 0], [-1, 1], [-1, -1]], task.y)

    result = small_compare(codes=[Chain, "two=hecoc:n_trees=2"], learners=ecoc.Logistic, cv=2)
    assert list(result.scores()) == ["Chain", "two"]
    assert "n_trees=2" in result.settings["codes"]["two"]


def test_less_log_loss_ranks_higher():
    comparison = made_up(list("abc"), ["low", "high"])
    comparison.folds["log_loss"] = np.where(comparison.folds["code"] == "low", 0.1, 0.2)
    assert comparison.ranking("log_loss").mean_ranks.to_dict() == {"low": 1, "high": 2}
    assert comparison.win_tie_loss("log_loss").loc["low", "high"].tolist() == [3, 0, 0]
    assert comparison.wilcoxon("log_loss").loc["low", "high"]["p_value"] == 2 / 2**3


def test_jupyter_shows_the_scores_and_names_as_text():
    comparison = made_up(["<i>set</i>"], ["<b>", "ovo"])
    comparison.folds["accuracy"] = [0.9, 0.8, 0.5, 0.5]
    html = comparison._repr_html_()
    assert "<b>" not in html
    assert "<i>" not in html
    for text in "&lt;b&gt;", "85.00 ± 63.53", "macro F1":
        assert text in html
    assert "85.00 ± 63.53" in repr(comparison)


def test_progress_mixes_the_data_sets_so_that_its_count_follows_the_work():
    sizes, steps = [], []

    def spy(X, y):
        sizes.append(len(y))
        return 2 * np.eye(3) - 1

    sets = {"small": blobs([4, 4, 4]), "large": blobs([40, 40, 40])}
    small_compare(sets, codes=spy, cv=4, progress=lambda *step: steps.append(step))
    assert steps[1:] == [("Fitting", done, 8) for done in range(1, 9)]
    assert sum(sizes[:4]) == sum(sizes[4:])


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
        ({"metric": "euclidean"}, "metric must be"),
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
