"""The learners that the command line knows by name."""

from collections.abc import Callable
from typing import Any

from ecoc import learners

LEARNERS: dict[str, Callable[[], Any]] = {
    "svm": lambda: learners.SVM(),
    "poly-svm": lambda: learners.SVM(kernel="poly", degree=3, coef0=1.0, C=2.0),
    "linear-svm": lambda: learners.SVM(kernel="linear"),
    "logistic": lambda: learners.Logistic(),
    "structured": lambda: learners.StructuredSVM(),
}


def make_learner(name: str) -> Any:
    """Return a new, unfitted learner."""
    if name not in LEARNERS:
        raise ValueError(f"Unknown learner {name!r}. Choose from {', '.join(LEARNERS)}.")
    return LEARNERS[name]()
