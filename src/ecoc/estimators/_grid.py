"""The values of C and gamma that a search tries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from ecoc.engine import Task
from ecoc.learners import NUMERIC_ROWS, LearnerLike, as_learner
from ecoc.solver import KERNELS, scale_gamma

#: (C, gamma), with None for an option that is not searched.
Point: TypeAlias = tuple[Any, Any]

_KERNEL_CS = (0.1, 1.0, 10.0, 100.0, 1000.0)
_LINEAR_CS = (0.01, 0.1, 1.0, 10.0, 100.0)
#: How many steps a search may go past an edge. Large values of C are slow to fit.
_MOST_STEPS = {"C": 2, "gamma": 3}


@dataclass(frozen=True)
class Grid:
    """An option that is not searched has the one value None."""

    estimator: Any
    Cs: list[Any]
    gammas: list[Any]
    #: The options whose values are the default ones, which a search may go beyond.
    open_ended: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        task: Task,
        estimator: LearnerLike | None,
        Cs: Iterable[float] | None = None,
        gammas: Iterable[float | str] | None = None,
    ) -> Self:
        learner: Any = as_learner(None) if estimator is None else estimator
        kernel = learner.get_params().get(_parameter(learner, "kernel"))
        factors = KERNELS[kernel].gamma_factors if kernel in KERNELS else ()
        open_ended = []
        if Cs is None and _parameter(learner, "C"):
            Cs = _KERNEL_CS if factors or callable(kernel) else _LINEAR_CS
            open_ended.append("C")
        if gammas is None and factors and (own := _own_gamma(learner, kernel, task)):
            gammas = [own * factor for factor in factors]
            open_ended.append("gamma")
        values = _values(learner, "C", Cs), _values(learner, "gamma", gammas)
        return cls(learner, *values, tuple(open_ended))

    def learner(self, C: float | None = None, gamma: float | str | None = None) -> Any:
        """Return the estimator with these values set."""
        given = {name: value for name, value in (("C", C), ("gamma", gamma)) if value is not None}
        return clone(self.estimator).set_params(
            **{_parameter(self.estimator, name): value for name, value in given.items()}
        )

    def points_beyond(self, scores: Mapping[Point, float]) -> list[Point]:
        """Return what to try next if a value on an open edge has beaten all the others."""
        C, gamma = max(scores, key=scores.__getitem__)
        if "gamma" in self.open_ended and (step := _step(scores, 1, self.gammas, "gamma")):
            return [(one, gamma * step) for one in sorted({*self.Cs, C})]
        if "C" in self.open_ended and (step := _step(scores, 0, self.Cs, "C")):
            return [(C * step, gamma)]
        return []


def _step(scores: Mapping[Point, float], axis: int, given: list[float], name: str) -> float | None:
    """Return the factor that leads past the edge on which the best value lies, if it does."""
    best: dict[float, float] = {}
    for point, score in scores.items():
        best[point[axis]] = max(score, best.get(point[axis], -np.inf))
    values = sorted(best)
    for edge, last, inner in (values[-1], given[-1], given[-2]), (values[0], given[0], given[1]):
        has_room = np.log(edge / last) / np.log(last / inner) < _MOST_STEPS[name] - 0.5
        if has_room and all(best[edge] > best[other] for other in values if other != edge):
            return last / inner
    return None


def _parameter(estimator: Any, name: str) -> str:
    """Return the option's full name, or "" if there is none. A pipeline's is its last step's."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        inner = _parameter(last, name)
        return inner and f"{step}__{inner}"
    return name if name in estimator.get_params(deep=False) else ""


def _own_gamma(estimator: Any, kernel: str, task: Task) -> float | None:
    """Return the estimator's gamma as a number, unless it depends on a pipeline's output."""
    gamma = estimator.get_params().get(_parameter(estimator, "gamma"))
    if isinstance(gamma, Real):
        return float(gamma)
    if hasattr(estimator, "steps") or gamma is None:
        return None
    if gamma == "auto":
        return float(1 / task.X.shape[1])
    X = check_array(task.X, input_name="X", **NUMERIC_ROWS)
    return scale_gamma(X, task.sample_weights, kernel)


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
