"""Choosing C and gamma on training rows, alike for a code and for a baseline."""

from typing import Any

from sklearn.model_selection import GridSearchCV, ParameterGrid

from ecoc._typing import Array, Matrix
from ecoc.engine import make_task
from ecoc.estimators import ECOCClassifier, ECOCClassifierCV
from ecoc.estimators.grid import Grid
from ecoc.evaluation.grid import baseline_options

_INNER_FOLDS = 5


def fit_tuned(model: Any, X: Matrix, y: Array, seed: int) -> tuple[Any, str]:
    """Return the model fitted with its best values, and those values as text."""
    coded = isinstance(model, ECOCClassifier)
    learner = model.estimator if coded else model
    task = make_task(X, y, learner, seed=seed)
    grid, folds = Grid.of(task, learner, None, None, "ova"), task.folds(_INNER_FOLDS)
    values = {name: v for name, v in [("C", grid.Cs), ("gamma", grid.gammas)] if v != [None]}
    if not values:
        return model.fit(X, y), ""
    if coded:
        search = ECOCClassifierCV(
            learner, codes=[model.code], cv=folds, n_jobs=1, random_state=seed
        )
        best = search.fit(X, y).best_params_
    else:
        candidates = list(ParameterGrid(values))
        options = [{k: [v] for k, v in baseline_options(model, one).items()} for one in candidates]
        search = GridSearchCV(model, options, cv=folds, n_jobs=1, error_score="raise")
        best = candidates[search.fit(X, y).best_index_]
    return search.best_estimator_, " ".join(f"{name}={best[name]:.4g}" for name in values)
