"""Logistic columns beside scikit-learn's wrappers around LogisticRegression, at C = 1."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier

from benchmarks import data
from benchmarks.harness import Case, classifier
from ecoc import ECOCClassifier, Logistic, design_code

# A peer that stops at its default iteration cap is timed as it is, which is to its advantage.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")

NARROW = (("lbfgs", 2), ("newton-cholesky", 2), ("liblinear", 2))
TINY = (("lbfgs", 1), ("newton-cholesky", 1), ("liblinear", 1))
WIDE = (("lbfgs", 2), ("newton-cg", 2))
SPARSE = (("newton-cg", 2), ("liblinear", 2))


def wrapped(code, solver, n_jobs, split):
    learner = LogisticRegression(solver=solver)
    if code != "dense":
        return {"ovo": OneVsOneClassifier, "ova": OneVsRestClassifier}[code](learner, n_jobs=n_jobs)
    n_classes = len(np.unique(split.y))
    size = (design_code("dense", n_classes).shape[1] + 0.5) / n_classes
    return OutputCodeClassifier(learner, code_size=size, n_jobs=n_jobs, random_state=0)


def ours(code):
    return classifier(lambda _: ECOCClassifier(Logistic(), code=code))


def same_code(name, load, code, setups):
    peers = {
        f"{solver}, n_jobs={n_jobs}": classifier(partial(wrapped, code, solver, n_jobs))
        for solver, n_jobs in setups
    }
    return Case(f"{name}, {code}", load, ours(code), peers, group=code, patience=90)


def multinomial(name, load, code):
    """A different model, with the fewest columns that scikit-learn can fit."""
    peers = {
        f"multinomial {solver}": classifier(lambda _, s=solver: LogisticRegression(solver=s))
        for solver in ("lbfgs", "newton-cg")
    }
    return Case(f"{name}, {code} against multinomial", load, ours(code), peers, patience=90)


def named(name):
    return name, partial(data.split, name)


TEXT = "sparse text", partial(data.sparse_text, 10_000)
MILLION = "a million rows", partial(data.blobs, 1_000_000, 20, 10, spread=2.0, n_test=50_000)

CASES = [
    same_code(*named("iris"), "ovo", TINY),
    *(same_code(*named(name), "ovo", NARROW) for name in ("letter", "shuttle")),
    same_code("100 classes of 12 rows", partial(data.blobs, 1200, 64, 100), "ovo", NARROW[2:]),
    same_code("Fashion-MNIST, 10,000 rows", partial(data.fashion_mnist, 10_000), "ovo", WIDE),
    same_code(*named("letter"), "dense", NARROW[:2]),
    same_code(*MILLION, "ovo", NARROW[:2]),
    multinomial(*MILLION, "ova"),
    same_code(*TEXT, "ovo", SPARSE),
    multinomial(*TEXT, "ova"),
]
