import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from support.commands import run
from support.specimens import specimens
from support.tables import points

import ecoc
from ecoc.decoding import DECODERS
from ecoc.solver import KERNELS

X, y = points(120, 5)
NEW = points(200, 5, seed=1)[0] * 1.3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def served(path, rows):
    """Feed a graph as the guide says to, and return its outputs by name."""
    session = onnxruntime.InferenceSession(path)
    feed = {}
    for one in session.get_inputs():
        if one.name == "X":
            feed["X"] = np.asarray(rows, float)
        elif one.type == "tensor(string)":
            feed[one.name] = rows[[one.name]].astype("string").fillna("").to_numpy(object)
        else:
            feed[one.name] = rows[[one.name]].to_numpy(float)
    names = [one.name for one in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_exports(model, rows, path):
    ecoc.export_onnx(model, path)
    found = served(path, rows)
    assert [*map(str, found["label"])] == [*map(str, model.predict(rows))]
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(found["probabilities"], model.predict_proba(rows), atol=1e-4)
    else:
        np.testing.assert_allclose(found["scores"], model.decision_function(rows), 1e-3, 1e-3)
    return found


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", specimens())
def test_every_kind_of_model_is_served_as_it_predicts(name, path):
    model, rows = specimens()[name]()
    if not hasattr(model, "predict") or (
        getattr(model, "layout_", None) and model.layout_.free_text
    ):
        pytest.skip("It is refused.")
    assert_exports(model, rows.toarray() if sparse.issparse(rows) else rows, path)


@pytest.mark.parametrize(
    ("code", "calibration_cv", "decoders"),
    [
        ("sparse", None, [name for name in DECODERS if name not in ("kl", "qp")]),
        ("ovo", 2, ["likelihood", "vote", "kl", "qp"]),
        ("subclass-pairs", 2, ["likelihood", "vote"]),
    ],
)
def test_every_decoder(code, calibration_cv, decoders, path):
    labels = y % 3 if code == "subclass-pairs" else y
    learner = ecoc.SVM(kernel="linear")
    model = ecoc.ECOCClassifier(learner, code=code, calibration_cv=calibration_cv).fit(X, labels)
    for decoder in decoders:
        assert_exports(model.with_decoder(decoder, X, labels), NEW[:40], path)


@pytest.mark.parametrize("kernel", sorted(set(KERNELS) - {"precomputed"}))
def test_every_kernel(kernel, path):
    learner = ecoc.SVM(kernel=kernel, coef0=-0.5)
    assert_exports(ecoc.ECOCClassifier(learner, calibration_cv=2).fit(X, y), NEW, path)
    if kernel != "sigmoid":
        assert_exports(ecoc.SVDD(kernel=kernel).fit(X), NEW, path)


@pytest.mark.parametrize(
    "options",
    [{}, {"decision_function_shape": "ovo"}, {"break_ties": True}, {"probability": True}],
    ids=str,
)
def test_svc(options, path):
    for labels in y, y > 1:
        assert_exports(ecoc.SVC(C=10, **options).fit(X, labels), NEW, path)


def test_manhattan_distances_over_features_of_two_values(path):
    mixed = np.column_stack([X[:, :2], 3 * (X[:, 2:] > 0) - 1, np.ones(len(X))])
    model = ecoc.ECOCClassifier(ecoc.SVM(kernel="laplacian"), calibration_cv=2).fit(mixed, y)
    assert_exports(model, np.column_stack([NEW, NEW[:, 0]]), path)


@pytest.mark.parametrize(("kind", "scaling"), [("diagonal", "robust"), ("full", "quantile")])
def test_a_learned_metric(kind, scaling, path):
    known, new = (
        np.column_stack([np.exp(A[:, :2]), A[:, 2].round(), A[:, 3:] > 0]) for A in (X, NEW)
    )
    metric = ecoc.LearnedMetric(kind, scaling=scaling, n_steps=5)
    model = make_pipeline(metric, ecoc.ECOCClassifier(calibration_cv=2)).fit(known, y)
    assert_exports(model, new, path)


@pytest.mark.parametrize("learner", [ecoc.SVM(), ecoc.Logistic()])
def test_regions_of_two_and_more_classes(learner, path):
    rows = np.random.default_rng(0).uniform(size=(1000, 2))
    labels = (rows[:, 0] > 0.3) * (1 + (rows[:, 1] * 6).astype(int))
    each = make_pipeline(ecoc.LearnedMetric(n_steps=2), ecoc.ECOCClassifier(learner))
    model = ecoc.LocalClassifier(each, region_size=30, n_jobs=1).fit(rows[:600], labels[:600])
    assert {2, 3} <= set(map(len, model.regions_.classes))
    assert_exports(model, rows[600:], path)


def test_features_far_from_zero_keep_their_digits(path):
    offset = [1e9, 0, 0, 0, 0]
    model = ecoc.ECOCClassifier(ecoc.SVM(gamma=0.2), calibration_cv=2).fit(X + offset, y)
    assert_exports(model, NEW + offset, path)


def test_sparse_support_vectors_and_many_classes_make_a_small_file(path):
    rows = sparse.random(400, 600, density=0.02, format="csr", random_state=0)
    model = ecoc.ECOCClassifier(code="ovo").fit(rows, np.arange(400) % 50)
    ecoc.export_onnx(model, path)
    expected = model.decision_function(rows[:50])
    np.testing.assert_allclose(served(path, rows[:50].toarray())["scores"], expected, 1e-3, 1e-3)
    assert path.stat().st_size < 400 * (600 + 1225) * 8 / 10


def test_costs_and_rejection(path):
    cost = pd.DataFrame(np.random.default_rng(0).random((5, 5)), index=[4, 3, 2, 1, 0])
    rule = ecoc.DecisionRule(ecoc.ECOCClassifier(calibration_cv=2), cost=cost, reject=0.2)
    found = assert_exports(rule.fit(X, y), NEW, path)
    assert found["rejected"].tolist() == rule.rejected(NEW).tolist()
    assert 0.2 < found["rejected"].mean() < 0.9


def test_any_number_of_rows_goes_through_in_one_call(path):
    model = ecoc.ECOCClassifier(calibration_cv=2).fit(X, y)
    assert_exports(model, np.tile(NEW, (30, 1)), path)
    assert served(path, NEW[:1])["probabilities"].shape == (1, 5)
    assert served(path, NEW[:0])["probabilities"].shape == (0, 5)


def orders(n_rows, seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=n_rows)
    placed = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**8, size=n_rows), "s")
    sent = placed + pd.to_timedelta(kind + rng.integers(3, size=n_rows), "D")
    colours = np.array(["Dark blue", "écru", "CM", "Cm", "7", None])
    table = {
        "weight": np.where(rng.random(n_rows) < 0.1, np.nan, kind + rng.normal(size=n_rows)),
        "constant": 1.0,
        "~0": rng.normal(size=n_rows),
        "colour": colours[(2 * kind + rng.integers(3, size=n_rows)) % 6],
        "shop": [f"s{number}" for number in 25 * kind + rng.integers(35, size=n_rows)],
        "placed": placed.strftime("%Y-%m-%d %H:%M:%S"),
        "sent": sent.strftime("%Y-%m-%d"),
        "call": [f"{hour}:30" for hour in 3 * kind + rng.integers(8, 14, size=n_rows)],
    }
    return pd.DataFrame(table), np.array(["air", "rail", "sea"])[kind]


@pytest.fixture(scope="module")
def table_model():
    return ecoc.TableModel(tune=False, reject=0.1).fit(*orders(300, seed=0))


@pytest.mark.filterwarnings("ignore")
def test_a_table_with_missing_unseen_and_respelled_cells(table_model, path):
    rows, _ = orders(60, seed=1)
    spellings = ["DARK  BLUE ", "dark blue.", "ÉCRU", "cm", " Cm", "7.0", "pink", "", " ", "青"]
    rows.loc[:9, "colour"] = spellings
    rows.loc[10:11, "shop"] = ["S30", "s999"]
    rows.loc[12:14, "weight"] = [np.inf, 1e300, -1e9]
    rows.loc[15:16, "constant"] = [np.nan, 1e308]
    moments = ["2021-03-04T05:06Z", "2021-03-04T23:06:07.9-08:00", "2021-03-04 01:00+05:30"]
    rows.loc[17:22, "placed"] = [*moments, "2024-02-29", "2031-01-01", None]
    rows.loc[23, ["sent", "call"]] = None
    assert_exports(table_model, rows, path)
    assert served(path, rows[:0])["probabilities"].shape == (0, 3)


@pytest.mark.filterwarnings("ignore")
def test_a_cost_rule_around_a_table_model(table_model, path):
    rule = ecoc.DecisionRule(table_model, cost=[[0, 1, 1], [20, 0, 20], [1, 1, 0]])
    assert_exports(rule, orders(60, seed=1)[0], path)


def test_the_graph_is_valid_and_has_only_standard_operators(table_model, path):
    ecoc.export_onnx(table_model, path)
    graph = onnx.load(path)
    onnx.checker.check_model(graph, full_check=True)
    assert {opset.domain for opset in graph.opset_import} == {"", "ai.onnx.ml"}
    assert {one.name for one in graph.graph.input} == set(orders(1, 0)[0])
    assert json.loads(graph.metadata_props[0].value) == ["air", "rail", "sea"]


@pytest.mark.parametrize(("date", "message"), [("03/04/2021", "written as"), ("2021-02-30", "day")])
def test_a_date_that_the_graph_cannot_read_stops_it(date, message, table_model, path):
    ecoc.export_onnx(table_model, path)
    with pytest.raises(Exception, match=f"column 'sent' .*{message}"):
        served(path, orders(3, seed=1)[0].assign(sent=date))


def test_dates_held_as_numbers_stay_numbers_in_the_graph(path):
    days = pd.Timestamp("2021") + pd.to_timedelta(np.arange(len(y)) * 37 % 500, "D")
    digits = days.strftime("%Y%m%d").astype(float)
    table = pd.DataFrame({"sent": digits, "x": X[:, 0], "paid_at": 1.62e9 + 1e6 * X[:, 1]})
    table.iloc[3, 0] = table.iloc[4, 2] = np.nan
    model = ecoc.TableModel(tune=False).fit(table, y)
    assert model.encoder_.encoding_.dates.names == ["sent", "paid_at"]
    ecoc.export_onnx(model, path)
    session = onnxruntime.InferenceSession(path)
    feed = {name: table[[name]].to_numpy() for name in table}
    [found] = session.run(["probabilities"], feed)
    np.testing.assert_allclose(found, model.predict_proba(table), atol=1e-4)
    with pytest.raises(Exception, match="column 'sent' must be written as in 20240131"):
        session.run(["probabilities"], feed | {"sent": 0 * feed["sent"]})


def test_lists_are_one_input_and_a_column_may_be_named_like_an_output(path):
    table = pd.DataFrame({"vector": list(X[:, 1:]), "label": X[:, 0]})
    model = ecoc.TableModel(tune=False).fit(table, y)
    ecoc.export_onnx(model, path, table)
    feed = {"vector": X[:, 1:].copy(), "label_": X[:, :1].copy()}
    [found] = onnxruntime.InferenceSession(path).run(["probabilities"], feed)
    np.testing.assert_allclose(found, model.predict_proba(table), atol=1e-4)


def _text_model():
    words = np.array(
        [
            "the",
            "parcel",
            "came",
            "late",
            "and",
            "wet",
            "but",
            "was",
            "cheap",
            "enough",
            "for",
            "me",
        ]
    )
    notes = [" ".join(np.random.default_rng(row).choice(words, 8)) for row in range(len(y))]
    return ecoc.TableModel(tune=False, text=["note"]).fit(pd.DataFrame({"note": notes}), y)


def _day_first_model():
    table, kinds = orders(60, seed=0)
    day = pd.to_datetime(table["sent"]).dt.strftime("%d/%m/%Y")
    return ecoc.TableModel(tune=False).fit(table[["weight"]].assign(day=day), kinds)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (_text_model, "free text of 'note'.*--drop"),
        (_day_first_model, "column 'day'.*2024-01-31"),
        (lambda: ecoc.ECOCClassifier(DecisionTreeClassifier()).fit(X, y), "built-in learner"),
        (lambda: ecoc.ECOCClassifier(decoder=lambda m, s: -s @ m.T).fit(X, y), "built-in decoder"),
        (lambda: ecoc.SVM(kernel=lambda a, b: a @ b.T).fit(X, y > 1), "Python function"),
        (lambda: DecisionTreeClassifier().fit(X, y), "DecisionTreeClassifier.*skl2onnx"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(make, message, path):
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        ecoc.export_onnx(make(), path)
    assert path.read_text() == "old"


def test_a_graph_that_disagrees_is_not_written(path, monkeypatch):
    model = ecoc.ECOCClassifier(calibration_cv=2).fit(X, y)
    right = type(model).predict_proba
    monkeypatch.setattr(type(model), "predict_proba", lambda *given: right(*given) + 2e-4)
    with pytest.raises(ValueError, match="trial rows"):
        ecoc.export_onnx(model, path)
    assert not path.exists()


def test_a_models_own_rounding_is_told_from_a_fault(path):
    rng = np.random.default_rng(0)
    model = ecoc.SVM(C=3000, gamma=0.3).fit(rng.normal(size=(200, 2)), rng.integers(2, size=200))
    expansion = replace(model.model_.expansion, use_float32=True)
    model.model_ = replace(model.model_, expansion=expansion)
    with pytest.warns(UserWarning, match="rounds its kernel values to float32"):
        assert ecoc.export_onnx(model, path).largest_difference > 1e-4


def test_a_design_of_the_users_needs_no_converter(path):
    class Mine(ecoc.codes.OneVsOne):
        pass

    assert_exports(ecoc.ECOCClassifier(code=Mine()).fit(X, y), NEW, path)


def test_export_needs_a_fitted_model_first(path):
    for unfitted in ecoc.ECOCClassifier(), ecoc.TableModel():
        with pytest.raises(NotFittedError):
            ecoc.export_onnx(unfitted, path)
    with pytest.raises(TypeError, match="model and then a path"):
        ecoc.export_onnx(path, ecoc.SVM())


def test_the_command(table_model, tmp_path):
    ecoc.save(table_model, tmp_path / "orders.ecoc")
    assert "Wrote" in run("export", tmp_path / "orders.ecoc").out
    rows, _ = orders(20, seed=2)
    expected = table_model.predict(rows).tolist()
    assert served(tmp_path / "orders.onnx", rows)["label"].tolist() == expected
