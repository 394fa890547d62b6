"""Designing a HECOC code, beside fitting its columns; and adding a class, beside a refit."""

import copy
from functools import partial

from benchmarks.data import blobs, split
from benchmarks.harness import Case, classifier
from benchmarks.topics.svm import WORKLOADS
from ecoc import SVM, ECOCClassifier
from ecoc.codes import HECOC


def design(data, clock):
    with clock("fit"):
        HECOC().fit(data.X, data.y)


def with_code_book(load):
    data = load()
    data.shared["code"] = HECOC().fit(data.X, data.y).code_book_
    return data


def columns(C, gamma):
    return classifier(lambda data: ECOCClassifier(SVM(C=C, gamma=gamma), code=data.shared["code"]))


def letter_less_one_class(code):
    data = split("letter")
    model = ECOCClassifier(SVM(C=10, gamma=0.25), code=code)
    data.shared["model"] = model.fit(data.X[data.y > 0], data.y[data.y > 0])
    return data


def all_classes(method, data, clock):
    model = copy.copy(data.shared["model"])
    with clock("fit"):
        getattr(model, method)(data.X, data.y)
    return model.score(data.X_test, data.y_test)


CASES = [
    *(
        Case(
            f"design, {name}",
            partial(with_code_book, load),
            design,
            {"its columns": columns(C, gamma)},
            group="HECOC design",
        )
        for name, load, C, gamma in WORKLOADS[:4]
    ),
    *(
        Case(f"design, {n:,} samples of {k:,} classes", partial(blobs, n, 20, k), design)
        for n, k in ((300, 3), (1500, 10), (3000, 30), (30_000, 2000))
    ),
    *(
        Case(
            f"add a class to letter, {code}",
            partial(letter_less_one_class, code),
            partial(all_classes, "add_classes"),
            {"a refit": partial(all_classes, "fit")},
        )
        for code in ("ovo", "hecoc")
    ),
]
