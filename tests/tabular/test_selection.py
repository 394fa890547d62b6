"""What `TableModel` chooses by validation, on tables whose structure is known."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from support.commands import run

import ecoc
from ecoc.estimators import Member
from ecoc.tabular._selection import ChosenModel, Encoded, weighed
from ecoc.tabular._selection._blending import mixture_weights
from ecoc.tabular._selection._candidates import Setting


def thresholds(n, seed=0):
    """Two skewed columns decide the class, one row in ten is mislabelled, and the rest is noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(0, 2, (n, 12))).add_prefix("x")
    y = (X["x2"] > 1.5) + 2 * (X["x5"] > 0.4)
    return X, np.where(rng.random(n) < 0.1, rng.integers(4, size=n), y)


@pytest.fixture(scope="module")
def default_model():
    return ecoc.TableModel().fit(*thresholds(600))


def test_it_is_level_with_boosting_where_trees_are_at_home(default_model):
    X, y = thresholds(3000, 1)
    boosted = HistGradientBoostingClassifier(max_iter=30, max_depth=3).fit(*thresholds(600))
    assert default_model.score(X, y) > boosted.score(X, y) - 0.03
    assert (
        log_loss(y, default_model.predict_proba(X)) < log_loss(y, boosted.predict_proba(X)) + 0.05
    )
    assert set(default_model.importances_.index[:2]) == {"x2", "x5"}
    assert default_model.settings_["metric"] != "none"


def test_the_printed_interval_holds_the_accuracy_on_new_rows(default_model):
    low, high = default_model.assessment_.interval
    assert low < default_model.score(*thresholds(3000, 1)) < high


def test_threads_do_not_change_the_choice():
    one, two = (ecoc.TableModel(n_jobs=n).fit(*thresholds(100)) for n in (1, 2))
    assert one.settings_ == two.settings_
    X = thresholds(100, 1)[0]
    np.testing.assert_allclose(one.predict_proba(X), two.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"metric": "full"}, {"metric": "full"}),
        ({"metric": "none"}, {"metric": "none"}),
        ({"learner": "svm:kernel=exponential"}, {"kernel": "exponential"}),
        ({"learner": "svm:gamma=0.3"}, {"gamma": "0.3", "kernel": "rbf", "metric": "none"}),
        ({"learner": "logistic", "metric": "diagonal"}, {"metric": "diagonal"}),
        ({"code": "ovo", "decoder": "vote", "metric": "none"}, {"code": "ovo", "decoder": "vote"}),
    ],
)
def test_what_the_user_sets_is_what_is_fitted(options, expected):
    model = ecoc.TableModel(**options).fit(*thresholds(60))
    assert expected.items() <= model.settings_.items()
    if expected.get("metric") == "none" or "code" in expected:
        assert isinstance(model.classifier_, ecoc.ECOCClassifier)
    if "code" in expected:
        assert (model.classifier_.code_book_.shape, model.classifier_.decoder) == ((4, 6), "vote")


def test_classes_of_one_and_two_rows_are_answered_for_their_own_rows():
    rng = np.random.default_rng(0)
    y = np.append(np.arange(150) % 3, [3, 4, 4])
    X = (
        rng.normal(size=(153, 4))
        + 4 * np.eye(5)[y, :4]
        - 9 * (y[:, None] == 4)
        + 9 * (y[:, None] == 3)
    )
    assert ecoc.TableModel().fit(X, y).predict(X[-3:]).tolist() == [3, 4, 4]


def test_hundreds_of_classes_are_tuned_on_a_few():
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 250
    X = 3 * rng.normal(size=(250, 8))[y] + rng.normal(size=(1500, 8)) / 2
    model = ecoc.TableModel(metric="none").fit(X[:1250], y[:1250])
    assert model.settings_["code"] == "ova"
    assert model.score(X[1250:], y[1250:]) > 0.95


@given(st.integers(0, 999))
def test_the_mixture_weights_are_those_of_least_log_loss(seed):
    chances = np.random.default_rng(seed).beta([[2], [2.2]], 1, (2, 3000))
    best = minimize_scalar(lambda w: -np.log([w, 1 - w] @ chances).sum(), bounds=(0, 1)).x
    assert mixture_weights(chances, np.ones(3000))[0] == pytest.approx(best, abs=0.03)


@pytest.fixture
def large_is_small(monkeypatch):
    monkeypatch.setattr("ecoc.tabular._recipe._LARGE_TABLE", 1000)
    for name, size in ("_SMALL", 300), ("_LARGE", 500), ("_LOGISTIC_SIZE", 800):
        monkeypatch.setattr(f"ecoc.tabular._selection._regions.{name}", size)
    monkeypatch.setattr("ecoc.tabular._selection._neighbourhoods._TEST_REACH", 500)


@pytest.mark.usefixtures("large_is_small")
def test_a_large_table_gets_regions_and_all_else_works(tmp_path):
    (X, y), (new, truth) = thresholds(2000), thresholds(2000, 1)
    model = ecoc.TableModel(reject=0.05, group=np.arange(2000) // 2, class_weight="balanced")
    model.fit(X, np.append(y[:-1], 7))
    assert "regions" in model.settings_
    high = model.assessment_.interval[1]
    answers = model.answers(new)
    assert 0.88 < (answers["best_guess"] == truth).mean() < high + 0.01
    assert (answers["prediction"] == "unknown").mean() == pytest.approx(0.05, abs=0.035)
    assert model.predict_proba(new)[:, -1].min() > 0
    ecoc.save(model, tmp_path / "model.ecoc")
    assert ecoc.load(tmp_path / "model.ecoc").answers(new).equals(answers)
    assert run("report", tmp_path / "model.ecoc", "-o", tmp_path / "page.html").status == 0
    assert 9 in model.update(new[:300], np.where(new["x0"][:300] > 9, 9, truth[:300])).classes_


def overlapping(n, seed):
    """Also return the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    truth = softmax(np.column_stack([X[:, 0], np.abs(X[:, 1]), X[:, 2] / 2, 0 * X[:, 0]]), axis=1)
    y = (rng.random((n, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(X).add_prefix("x").assign(kind=rng.choice(["a", "b"], n)), y, truth


@pytest.mark.filterwarnings("ignore:Column .x0. has drifted")
def test_overlapping_classes_get_kernel_logistic_regions_and_all_else_works(tmp_path):
    (X, y, _), (new, labels, truth) = overlapping(16_000, 0), overlapping(4000, 1)
    model = ecoc.TableModel(reject=0.05).fit(X, y)
    assert model.settings_["learner"] == "kernel logistic"
    assert log_loss(labels, model.predict_proba(new)) < log_loss(labels, truth) + 0.01
    low, high = model.assessment_.interval
    assert low < truth.max(axis=1).mean() < high
    assert set(model.importances_.nlargest(2).index) == {"x0", "x1"}
    ecoc.save(model, tmp_path / "model.ecoc")
    assert ecoc.load(tmp_path / "model.ecoc").answers(new).equals(model.answers(new))
    assert run("report", tmp_path / "model.ecoc", "-o", tmp_path / "page.html").status == 0
    assert run("inspect", tmp_path / "model.ecoc").status == 0
    far = new[:200].assign(x0=new["x0"] + 8, kind="c")
    model.update(pd.concat([far[:100], new[200:400]]), np.append([9] * 100, labels[200:400]))
    assert (model.predict_proba(far[100:]).argmax(axis=1) == 4).mean() > 0.9
    assert log_loss(labels, model.predict_proba(new), labels=model.classes_) < (
        log_loss(labels, truth) + 0.02
    )


@pytest.mark.usefixtures("large_is_small")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore:Column .sharp. has drifted")
def test_a_sharp_part_of_a_noisy_table_is_not_overlooked(seed, monkeypatch):
    monkeypatch.setattr("ecoc.tabular._selection._neighbourhoods._LEAST_TRIALS", 1)

    def rows(n, seed):
        (X, y, _), is_sharp = overlapping(n, seed), np.arange(n) % 10 < 3
        grid = (np.floor(X["x0"] * 2) + 2 * (X["x1"] > 0)) % 4
        return X.assign(sharp=is_sharp), np.where(is_sharp, grid, y).astype(int)

    model, (new, labels) = ecoc.TableModel(random_state=seed).fit(*rows(3000, 0)), rows(2000, 1)
    assert model.score(new[new["sharp"]], labels[new["sharp"]]) > 0.7


class Answering:
    classes_ = np.arange(2)

    def __init__(self, chances):
        self.probabilities = np.column_stack([chances, 1 - chances])

    def predict_proba(self, X):
        return self.probabilities


def test_no_held_out_row_has_a_say_in_the_share_that_answers_it():
    # Each model is good on one half of the rows and poor on the other.
    rows = np.arange(40)
    chances = np.where(rows % 2, 0.9, 0.2), np.where(rows % 2, 0.2, 0.9)
    members = [Member(metric=None, classifier=Answering(one), weight=0.5) for one in chances]
    settings = [Setting(None, ecoc.SVM()), Setting(None, ecoc.KernelLogistic())]
    choice = ChosenModel(settings=settings, weights=np.full(2, 0.5), code="ova")
    nothing = dict.fromkeys(["X", "kinds", "sample_weights", "class_weights"])
    test = Encoded(labels=np.arange(2), classes=0 * rows, groups=rows, **nothing)
    choice, members, probabilities = weighed(choice, members, test)
    assert choice.weights.tolist() == [one.weight for one in members] == [0.5, 0.5]
    np.testing.assert_allclose(probabilities[:, 0], 0.2)


@pytest.mark.usefixtures("large_is_small")
@pytest.mark.parametrize("options", [{"code": "ovo"}, {"learner": "svm:C=1"}, {"metric": "none"}])
def test_regions_keep_the_svm_that_the_options_ask_for(options):
    settings = ecoc.TableModel(**options).fit(*overlapping(1200, 0)[:2]).settings_
    assert "regions" in settings
    assert "logistic" not in str(settings)


def clusters(classes):
    return np.random.default_rng(0).normal(size=(len(classes), 3)) + 9 * classes[:, None], classes


def test_groups_of_very_many_rows_are_all_held_out(monkeypatch):
    monkeypatch.setattr("ecoc.tabular._recipe._ENOUGH_TEST_ROWS", 10)
    model = ecoc.TableModel(group=np.arange(60) // 20, metric="none")
    assert len(model.fit(*clusters(np.arange(60) % 3)).held_out_answers()) == 60


def test_the_only_group_that_can_be_held_out_is_assessed():
    y = np.append([2, 2], np.arange(58) % 2)
    model = ecoc.TableModel(group=np.arange(60) // 30, metric="none").fit(*clusters(y))
    assert model.assessment_.accuracy > 0.9


def test_a_code_book_serves_folds_that_lack_a_class():
    groups = np.arange(60) // 20
    model = ecoc.TableModel(code=2 * np.eye(4) - 1, decoder="hamming", tune=False, group=groups)
    model.fit(*clusters(np.where(np.arange(60) % 2, groups, 3)))
    assert model.classifier_.code_book_.shape == (4, 4)
    assert model.assessment_.accuracy <= 0.5


@pytest.mark.usefixtures("large_is_small")
def test_a_code_book_is_fitted_whole_on_a_large_table():
    code = 2 * np.eye(6) - 1
    model = ecoc.TableModel(code=code, metric="none").fit(*clusters(np.arange(1200) % 6))
    assert np.array_equal(model.classifier_.code_book_, code)


@pytest.mark.usefixtures("large_is_small")
def test_regions_answer_classes_of_one_and_two_rows():
    rng, y = np.random.default_rng(0), np.append([7, 7, 8], np.arange(1100) % 6)
    X = rng.normal(size=(len(y), 4)) + 2 * rng.normal(size=(9, 4))[y]
    X[:3] += [[9], [9], [-9]]
    model = ecoc.TableModel(learner="svm:C=10", metric="none").fit(X, y)
    assert "regions" in model.settings_
    assert model.predict(X[:3]).tolist() == [7, 7, 8]


@pytest.mark.usefixtures("large_is_small")
def test_the_tree_shows_a_class_that_only_held_out_rows_have():
    rows = np.arange(1200)
    y = np.where(rows % 400 < 10, 2 + rows // 400, rows % 2)
    model = ecoc.TableModel(group=rows // 400, metric="none").fit(*clusters(y))
    assert model.separability_.shape == (5, 5)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster:
        yield cluster


@pytest.mark.usefixtures("large_is_small")
def test_the_command_gives_the_local_model_on_a_cluster(cluster, tmp_path):
    X, y = thresholds(1500)
    X.assign(label=y).to_csv(file := tmp_path / "rows.csv", index=False)
    fit, there = ("fit", file, "--metric", "diagonal", "-o"), cluster.scheduler_address
    assert "regions" in run(*fit, tmp_path / "remote.ecoc", "--scheduler", there).out
    assert cluster.scheduler.n_tasks > 0
    run(*fit, tmp_path / "local.ecoc")
    local, remote = (ecoc.load(tmp_path / f"{name}.ecoc") for name in ("local", "remote"))
    np.testing.assert_allclose(remote.predict_proba(X), local.predict_proba(X), atol=1e-9)


def test_workers_get_only_their_rows_and_a_killed_one_loses_nothing(cluster, tmp_path):
    from distributed import Client

    class Dying(ecoc.Logistic):
        def prepare(self, X, *others):
            with open(tmp_path / "fits", "a") as log:
                print(os.getpid(), X.shape[0], file=log)
            if len((tmp_path / "fits").read_text().splitlines()) > 4:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
            return super().prepare(X, *others)

    def fitted(learner):
        local = ecoc.LocalClassifier(ecoc.ECOCClassifier(learner, code="ovo"), region_size=100)
        return local.fit(X, y).predict_proba(X)

    X, y = thresholds(1000)
    X = np.log(X)
    with Client(cluster), joblib.parallel_config(backend="dask"):
        remote = fitted(Dying())
    processes, sizes = np.loadtxt(tmp_path / "fits").T
    assert (tmp_path / "killed").exists()
    assert os.getpid() not in processes
    assert sizes.max() < len(y) / 3
    np.testing.assert_allclose(remote, fitted(ecoc.Logistic()), atol=1e-9)


@pytest.mark.usefixtures("large_is_small")
def test_rows_that_teach_nothing_more_are_left_out(monkeypatch):
    monkeypatch.setattr("ecoc.tabular._selection._regions._PLENTY_OF_ROWS", 1000)
    X = np.random.default_rng(0).normal(size=(4000, 2))
    y = np.arange(4000) % 2
    model = ecoc.TableModel(metric="none").fit(X + 20 * (y * (X[:, 1] > 0))[:, None], y)
    assert model.settings_["sample"].startswith("of 1,00")
    assert len(model.classifier_.regions_.classifiers) == 2
