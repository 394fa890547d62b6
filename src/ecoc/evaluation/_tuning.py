"""Choosing C and gamma on training rows, by the same search for a code and for a baseline."""

from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.svm import SVC

from ecoc._typing import Array
from ecoc.codes import Design
from ecoc.decoding import Decoder
from ecoc.engine import Task
from ecoc.estimators import Grid, best_per_decoder
from ecoc.evaluation._methods import baseline_options
from ecoc.learners import Logistic

INNER_FOLDS = 5

#: (C, gamma)
Point = tuple[float, float | None]


class Choice(NamedTuple):
    """A setting of the learner, with the decoders that share its fit."""

    learner: BaseEstimator
    #: The values that tuning chose, as text.
    values: str
    decoders: dict[str, Decoder]


def tuned_learners(
    task: Task, learner: BaseEstimator, design: Design, decoders: dict[str, Decoder]
) -> tuple[list[Choice], dict[str, Exception]]:
    """Tune for each decoder. Also return the errors of those that failed."""
    grid = Grid.of(task, learner)
    if grid.Cs == grid.gammas == [None]:
        return [Choice(learner, "", decoders)], {}
    choices, errors = dict[str, Choice](), {}
    results = best_per_decoder(task, learner, design, [*decoders.values()], INNER_FOLDS)
    for (name, decoder), best in zip(decoders.items(), results, strict=True):
        if isinstance(best, Exception):
            errors[name] = best
        else:
            choice = Choice(grid.learner(**best), _in_words(best), {})
            choices.setdefault(choice.values, choice).decoders[name] = decoder
    return [*choices.values()], errors


def tuned_baseline(task: Task, model: BaseEstimator) -> tuple[BaseEstimator, str]:
    """Return the unfitted model with its best values, and those values as text."""
    # The grid looks for a parameter C, which `LogisticRegression` may call alpha.
    grid = Grid.of(task, model if isinstance(model, SVC) else Logistic())
    folds, weights = task.folds(INNER_FOLDS), task.weights_of(np.arange(len(task.y)))

    def named(point: Point) -> dict[str, float]:
        return {key: value for key, value in zip(("C", "gamma"), point, strict=True) if value}

    def configured(point: Point) -> BaseEstimator:
        return clone(model).set_params(**baseline_options(model, named(point)))

    def accuracy(model: BaseEstimator, train: Array, test: Array) -> float:
        model.fit(task.X[train], task.y[train], sample_weight=weights[train])
        return np.average(model.predict(task.X[test]) == task.y[test], weights=weights[test])

    if not folds:
        raise ValueError("There is nothing to tune on: no training row can be held out.")
    points, means = list(product(grid.Cs, grid.gammas)), dict[Point, float]()
    while points:
        means |= {p: float(np.mean([accuracy(configured(p), *f) for f in folds])) for p in points}
        points = grid.points_beyond(means)
    best = max(means, key=means.__getitem__)
    return configured(best), _in_words(named(best))


def _in_words(values: dict[str, float]) -> str:
    return " ".join(f"{name}={value:.4g}" for name, value in values.items())
