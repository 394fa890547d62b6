"""The time that each data-driven design takes on letter, without the fit of its columns.

No library that installs here has these designs, so there are no peers.
"""

from functools import partial

from benchmarks.data import blobs, split
from benchmarks.harness import Case
from ecoc import SVM, Logistic
from ecoc.codes import DESIGNS, DataFreeDesign, get_design

DATA_DRIVEN = [name for name, kind in DESIGNS.items() if not issubclass(kind, DataFreeDesign)]
TRAINING = ["ecoc-one", "subclass", "subclass-pairs", "confusion", "genetic"]


def design(name, learner, data, clock):
    with clock("design"):
        get_design(name).fit(data.X, data.y, estimator=learner)


def case(name, learner, where, load):
    label = f", {type(learner).__name__}" if name in TRAINING else ""
    return Case(f"{name}{label}, {where}", load, partial(design, name, learner))


letter = partial(split, "letter")
many_classes = partial(blobs, 100_000, 32, 1000, n_test=1)

CASES = [
    *(case(name, Logistic(), "letter", letter) for name in DATA_DRIVEN),
    *(case(name, SVM(C=10, gamma=0.25), "letter", letter) for name in TRAINING),
    *(case(name, Logistic(), "1,000 classes", many_classes) for name in ("decoc", "subclass")),
]
