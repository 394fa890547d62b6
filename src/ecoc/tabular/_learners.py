"""The learners that `fit` and `compare` know by name."""

from collections.abc import Callable

from sklearn.base import BaseEstimator

from ecoc import learners
from ecoc.tabular._specs import Spec, as_spec


def _tree() -> BaseEstimator:
    from sklearn.tree import DecisionTreeClassifier  # Slow to import.

    return DecisionTreeClassifier()


LEARNERS: dict[str, Callable[[], BaseEstimator]] = {
    "svm": lambda: learners.SVM(),
    "poly-svm": lambda: learners.SVM(kernel="poly", degree=3, coef0=1.0, C=2.0),
    "linear-svm": lambda: learners.SVM(kernel="linear"),
    "logistic": lambda: learners.Logistic(),
    "structured": lambda: learners.StructuredSVM(),
    "tree": _tree,
}


def make_learner(spec: str | Spec) -> BaseEstimator:
    """Return a new, unfitted learner for ``svm``, ``svm:C=10`` or ``FILE.py:name``."""
    return as_spec(spec).build(_built_in, factory=True)


def _built_in(name: str) -> BaseEstimator:
    if name not in LEARNERS:
        raise ValueError(
            f"Unknown learner {name!r}. Choose from {', '.join(LEARNERS)}, or name FILE.py:name."
        )
    return LEARNERS[name]()
