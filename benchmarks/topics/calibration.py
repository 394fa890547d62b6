"""Fitting with calibration on five folds, and predicting probabilities."""

from functools import partial

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.harness import Case
from ecoc import SVM, ECOCClassifier


def calibrated(make):
    def contend(split, clock):
        with clock("fit"):
            model = make().fit(split.X, split.y)
        with clock("predict"):
            probabilities = model.predict_proba(split.X_test)
        return float(np.mean(probabilities.argmax(axis=1) == split.y_test))

    return contend


PEERS = {
    "CalibratedClassifierCV": calibrated(
        lambda: CalibratedClassifierCV(SVC(C=10), ensemble=False, n_jobs=2)
    )
}

CASES = [
    Case(
        f"{name}, {code}",
        partial(data.split, name),
        calibrated(partial(ECOCClassifier, SVM(C=10), code=code, calibration_cv=5)),
        PEERS,
        group="calibration",
    )
    for name, code in [
        ("iris", "ovo"),
        ("vehicle", "ovo"),
        ("satimage", "ovo"),
        ("satimage", "hecoc"),
        ("letter", "ovo"),
    ]
]
