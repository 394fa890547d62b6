"""One small fitted model of each kind that a model file can hold."""

from itertools import cycle

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from support.tables import fruit, points

import ecoc
from ecoc.codes import DESIGNS, HECOC
from ecoc.decoding import DECODERS
from ecoc.estimators import MetricEnsemble


def _classifiers():
    """Every code and every kind of decoder, each with one of the learners."""
    kinds = {type(decoder): name for name, decoder in DECODERS.items()}
    learners = [ecoc.SVM(), ecoc.Logistic(), ecoc.SVM(kernel="linear"), ecoc.SVM(kernel="poly")]
    assert len(kinds) <= len(DESIGNS)
    for code, decoder, learner in zip(DESIGNS, cycle(kinds.values()), cycle(learners)):
        yield code, ecoc.ECOCClassifier(learner, code=code, decoder=decoder)


def specimens():
    """Return, by name, functions that give a fitted model and rows to try it on."""
    X, y = points()
    table = fruit(30)
    table.loc[::7, "width"] = np.nan

    def fitted(model, X=X, y=y):
        return lambda: (model.fit(X, y), X[:6])

    def grown():
        return ecoc.ECOCClassifier().fit(X[y < 3], y[y < 3]).add_classes(X, y), X[:6]

    def frozen():
        from sklearn.frozen import FrozenEstimator

        known = FrozenEstimator(ecoc.ECOCClassifier(ecoc.Logistic(), code="ova").fit(X, y))
        return ecoc.DecisionRule(known, cost=1 - np.eye(4), reject=0.3).fit(*points(seed=1)), X[:6]

    def encoded():
        number = np.arange(120)
        day = pd.Series(pd.Timestamp("2020") + pd.to_timedelta(150 * number, "h"))
        orders = pd.DataFrame(
            {
                "placed": day.astype(str),
                "sent": (day + pd.to_timedelta(number % 5, "D")).astype(str),
                "zip": number % 60,
                "remark": np.resize(["too late", "late", "all fine"], 120),
            }
        )
        model = ecoc.TableModel(tune=False, text=["remark"], categories=["zip"], keep=list(orders))
        return model.fit(orders, number % 7 // 3), orders[:6]

    book = pd.DataFrame(2 * np.eye(4, dtype=int) - 1, index=[3, 2, 1, 0])
    search = ecoc.ECOCClassifierCV(
        Cs=[1, 10], gammas=[0.1], codes=["ovo", HECOC(n_trees=2)], cv=StratifiedKFold(2)
    )
    return {
        "table": fitted(ecoc.TableModel(tune=False, reject=0.1), table, "kind"),
        "sparse-table": fitted(ecoc.TableModel(tune=False, code="ova"), sparse.csr_matrix(X)),
        "svm": fitted(ecoc.SVM(), y=np.where(y % 2, "odd", "even")),
        "precomputed": fitted(ecoc.ECOCClassifier(ecoc.SVM(kernel="precomputed")), X @ X.T),
        "svc": fitted(ecoc.SVC(probability=True, class_weight={0: 2})),
        "linear-svc": fitted(ecoc.SVC(kernel="linear", break_ties=True)),
        "svdd": fitted(ecoc.SVDD(nu=0.3)),
        "logistic": fitted(ecoc.Logistic(), pd.DataFrame(X, columns=list("abcde")), y > 1),
        "structured": fitted(ecoc.StructuredSVM(), y=y % 2),
        "custom": fitted(ecoc.ECOCClassifier(code=book, calibration_cv=2)),
        "search": fitted(search),
        "added": grown,
        "pipeline": fitted(make_pipeline("passthrough", ecoc.ECOCClassifier(ecoc.Logistic()))),
        "dates-and-text": encoded,
        "rule": frozen,
        "metric": fitted(
            make_pipeline(
                ecoc.LearnedMetric("full", scaling="quantile", n_steps=2),
                ecoc.ECOCClassifier(ecoc.Logistic()),
            )
        ),
        "kernel-logistic": fitted(
            ecoc.LocalClassifier(ecoc.KernelLogistic(n_landmarks=8), region_size=30)
        ),
        "regions": fitted(
            MetricEnsemble([(None, ecoc.LocalClassifier(ecoc.ECOCClassifier(), region_size=20))])
        ),
        **{f"code-{name}": fitted(model) for name, model in _classifiers()},
    }


def responses(model, rows):
    """All that a model says about rows, as plain lists."""
    methods = "predict", "predict_proba", "decision_function"
    return {name: getattr(model, name)(rows).tolist() for name in methods if hasattr(model, name)}
