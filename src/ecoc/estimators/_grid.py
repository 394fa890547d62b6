"""The values of C and gamma that a search tries, and the table of how they fared."""

from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from ecoc._typing import Array
from ecoc.codes import get_design
from ecoc.engine import Task
from ecoc.learners import as_learner
from ecoc.learners.binary import NUMERIC_ROWS
from ecoc.solver import scale_gamma

_KERNEL_CS = (0.1, 1.0, 10.0, 100.0, 1000.0)
_LINEAR_CS = (0.01, 0.1, 1.0, 10.0, 100.0)
#: Multiples of the learner's own gamma, by kernel.
_GAMMA_FACTORS = {"rbf": (1 / 16, 1 / 4, 1, 4), "poly": (1 / 4, 1), "sigmoid": (1 / 4, 1)}


@dataclass(frozen=True)
class Grid:
    """An option that is not searched has the one value None."""

    estimator: Any
    Cs: list[Any]
    gammas: list[Any]
    codes: list[Any]

    @classmethod
    def of(cls, task: Task, estimator: Any, Cs: Any, gammas: Any, codes: Any) -> Self:
        estimator = as_learner(None) if estimator is None else estimator
        kernel = estimator.get_params().get(_parameter(estimator, "kernel"))
        has_width = isinstance(kernel, str) and kernel in _GAMMA_FACTORS
        if Cs is None and _parameter(estimator, "C"):
            Cs = _KERNEL_CS if has_width else _LINEAR_CS
        if gammas is None and has_width and (own := _own_gamma(estimator, task)):
            gammas = [own * factor for factor in _GAMMA_FACTORS[kernel]]
        return cls(
            estimator,
            _values(estimator, "C", Cs),
            _values(estimator, "gamma", gammas),
            _codes(codes),
        )

    def learner(self, C: Any, gamma: Any) -> Any:
        """Return the estimator with these values set."""
        given = {name: value for name, value in (("C", C), ("gamma", gamma)) if value is not None}
        return clone(self.estimator).set_params(
            **{_parameter(self.estimator, name): value for name, value in given.items()}
        )

    def results(self, scores: Array) -> dict[str, Any]:
        """Lay out scores of shape (Cs, codes, gammas, folds) as ``GridSearchCV`` does."""
        params = [
            {
                name: value
                for name, value in zip(("C", "code", "gamma"), values, strict=True)
                if value is not None
            }
            for values in product(self.Cs, self.codes, self.gammas)
        ]
        scores = scores.reshape(len(params), -1)
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError(
                "The score is undefined on some fold for every candidate. Use a scoring that "
                "suits rare classes, or fewer folds."
            )
        return {
            "params": params,
            **{f"param_{name}": [one[name] for one in params] for name in params[0]},
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": (1 + np.searchsorted(np.sort(-means), -means)).astype(np.int32),
        }


def _parameter(estimator: Any, name: str) -> str:
    """Return the option's full name, or "" if there is none. A pipeline's is its last step's."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        inner = _parameter(last, name)
        return inner and f"{step}__{inner}"
    return name if name in estimator.get_params(deep=False) else ""


def _own_gamma(estimator: Any, task: Task) -> float | None:
    """Return the estimator's gamma as a number, unless it depends on a pipeline's output."""
    gamma = estimator.get_params().get(_parameter(estimator, "gamma"))
    if isinstance(gamma, Real):
        return float(gamma)
    if hasattr(estimator, "steps") or gamma is None:
        return None
    if gamma == "auto":
        return float(1 / task.X.shape[1])
    return scale_gamma(check_array(task.X, input_name="X", **NUMERIC_ROWS), task.sample_weights)


def _values(estimator: Any, name: str, given: Any) -> list[Any]:
    if given is None:
        return [None]
    if not _parameter(estimator, name):
        raise ValueError(
            f"{type(estimator).__name__} has no {name} to tune. Leave {name}s at None, or search "
            "its other options with GridSearchCV."
        )
    values = list(given) if np.iterable(given) and not isinstance(given, str) else []
    named = ("scale", "auto") if name == "gamma" else ()
    if not values or not all(float(v) > 0 if isinstance(v, Real) else v in named for v in values):
        raise ValueError(f"{name}s must be a list of positive numbers; got {given!r}.")
    return [value if isinstance(value, str) else float(value) for value in values]


def _codes(given: Any) -> list[Any]:
    codes = list(given) if isinstance(given, list | tuple) else [given]
    if not codes:
        raise ValueError('codes is empty. Name at least one code, such as ["hecoc"].')
    for code in codes:
        get_design(code)
    return codes
