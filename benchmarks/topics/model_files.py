"""Saving and loading a fitted classifier, beside pickle and joblib on the same object."""

import pickle
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

import ecoc
from benchmarks import data
from benchmarks.harness import Case


def round_trip(save, load, learner, code, split, clock):
    # Each contender has a process of its own, and fits there once for all its repeats.
    if "model" not in split.shared:
        split.shared["model"] = ecoc.ECOCClassifier(learner, code=code).fit(split.X, split.y)
    with TemporaryDirectory() as folder:
        with clock("save"):
            save(split.shared["model"], Path(folder, "model"))
        with clock("load"):
            loaded = load(Path(folder, "model"))
    return loaded.score(split.X_test, split.y_test)


def to_pickle(model, path):
    path.write_bytes(pickle.dumps(model))


def from_pickle(path):
    return pickle.loads(path.read_bytes())


def case(name, load, learner, code):
    return Case(
        name,
        load,
        partial(round_trip, ecoc.save, ecoc.load, learner, code),
        {
            "pickle": partial(round_trip, to_pickle, from_pickle, learner, code),
            "joblib": partial(round_trip, joblib.dump, joblib.load, learner, code),
        },
    )


CASES = [
    case("letter, hecoc", partial(data.split, "letter"), ecoc.SVM(C=10, gamma=0.25), "hecoc"),
    case("10,000 x 784, ovo", partial(data.blobs, 10_000, 784, 10, 8.0), ecoc.SVM(), "ovo"),
    case("300 classes, logistic", partial(data.blobs, 6000, 32, 300), ecoc.Logistic(), "hecoc"),
]
