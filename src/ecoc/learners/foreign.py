"""Any scikit-learn classifier as a learner: one clone per column."""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import joblib
import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.base import is_regressor
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.learners.base import MARGIN_SCALE, ColumnModel, Learner, Trainer

# Probabilities are clipped to this distance from 0 and 1, so that one column has no veto.
_LEAST_PROBABILITY = 1e-6
# With less work left than this, starting worker processes would not pay.
_SECONDS_WORTH_PROCESSES = 1.5
# On fewer rows a classifier spends its time in Python, where threads only get in the way.
_ROWS_WORTH_THREADS = 1000
_PROBE_ROWS = 100


def as_learner(
    estimator: Any, *, seed: int = 0, fit_params: dict[str, Any] | None = None
) -> Learner:
    """Return SVM() for None, a built-in learner as it is, and anything else adapted.

    `seed` and `fit_params` concern adapted classifiers only; see `ForeignLearner`.
    """
    if estimator is None:
        from ecoc.learners.svm import SVM

        return SVM()
    if isinstance(estimator, Learner):
        return estimator
    if (
        isinstance(estimator, type)
        or not all(hasattr(estimator, name) for name in ("fit", "predict", "__sklearn_tags__"))
        or is_regressor(estimator)
    ):
        raise ValueError(
            "estimator must be SVM(), Logistic() or an instance of a scikit-learn classifier; "
            f"got {estimator!r}."
        )
    return ForeignLearner(estimator, seed, fit_params)


def take_rows(X: Matrix, rows: Array | slice) -> Matrix:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def take_features(X: Matrix, features: Array) -> Matrix:
    if isinstance(X, np.ndarray):
        return X.take(features, axis=1)
    return X.iloc[:, features] if hasattr(X, "iloc") else X[:, features]


def take_params(params: dict[str, Any], rows: Array, n_samples: int) -> dict[str, Any]:
    """Cut down those fit parameters that have a value for each sample."""

    def cut(value: Any) -> Any:
        if isinstance(value, list) and len(value) == n_samples:
            return [value[row] for row in rows]
        return take_rows(value, rows) if getattr(value, "shape", ())[:1] == (n_samples,) else value

    return {name: cut(value) for name, value in params.items()}


@dataclass(frozen=True, eq=False)
class ForeignLearner(Learner):
    estimator: Any
    #: Fills any ``random_state`` left at None, so that a rerun gives the same model.
    seed: int = 0
    #: Metadata routed to the estimator's ``fit``, for the same rows as X.
    fit_params: dict[str, Any] | None = None

    @property
    def gives_probabilities(self) -> bool:  # type: ignore[override]
        return hasattr(self.estimator, "predict_proba")

    def prepare(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Trainer:
        template = clone(self.estimator)
        unseeded = [
            name
            for name, value in template.get_params().items()
            if value is None and name.rpartition("__")[2] == "random_state"
        ]
        template.set_params(**dict.fromkeys(unseeded, self.seed))
        params = dict(self.fit_params or {})
        if weights is not None:
            params[_weight_parameter(template)] = weights
        return _ForeignTrainer(template, X, n_jobs, params)


def _weight_parameter(estimator: Any) -> str:
    """Name the argument of ``fit`` that takes weights; a pipeline's go to its last step."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        name = _weight_parameter(last)
        return name if get_config()["enable_metadata_routing"] else f"{step}__{name}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if has_fit_parameter(estimator, "params") or has_fit_parameter(estimator, "fit_params"):
        # Searches and other wrappers hand their fit parameters on.
        return _weight_parameter(getattr(estimator, "estimator", None))
    raise ValueError(
        f"{type(estimator).__name__} does not support sample weights, which sample_weight and "
        "class_weight need. Leave both out, or use a learner whose fit takes sample_weight."
    )


@dataclass(frozen=True, eq=False)
class _ForeignTrainer(Trainer):
    template: Any
    X: Matrix
    n_jobs: Jobs
    params: dict[str, Any] = field(default_factory=dict)

    def fit(
        self, matrix: Array, sample_rows: Array, progress: Progress | None = None
    ) -> ColumnModel:
        samples = np.flatnonzero(sample_rows >= 0)
        rows = sample_rows[samples]
        pairwise = get_tags(self.template).input_tags.pairwise

        def job(column: int) -> Any:
            signs = matrix[:, column][rows]
            used = signs != 0
            positive = (signs[used] > 0).astype(int)
            return delayed(_fit_column)(
                self.template, self.X, samples[used], positive, self.params, pairwise
            )

        estimators = []
        n_columns = matrix.shape[1]
        for estimator in _run(map(job, range(n_columns)), n_columns, self.n_jobs):
            estimators.append(estimator)
            if progress is not None:
                progress("Fitting columns", len(estimators), n_columns)
        seen = [samples[column[rows] != 0] for column in matrix.T] if pairwise else None
        probe = take_rows(self.X, samples[:: len(samples) // _PROBE_ROWS + 1])
        scale = _scale(estimators[0], probe if seen is None else take_features(probe, seen[0]))
        return ForeignColumns.of(estimators, seen, scale)

    def fit_path(self, matrix: Array, sample_rows: Array, Cs: Sequence[float]) -> list[ColumnModel]:
        templates = (clone(self.template).set_params(C=C) for C in Cs)
        return [replace(self, template=one).fit(matrix, sample_rows) for one in templates]


def _fit_column(
    template: Any, X: Matrix, rows: Array, y: Array, params: dict[str, Any], pairwise: bool
) -> Any:
    if len(rows) < X.shape[0]:
        params = take_params(params, rows, X.shape[0])
        X = take_features(take_rows(X, rows), rows) if pairwise else take_rows(X, rows)
    estimator = clone(template)
    estimator.fit(X, y, **params)
    return estimator


def _run(jobs: Iterator[Any], n_left: int, n_jobs: Jobs) -> Iterator[Any]:
    """Yield the results of joblib jobs. With "auto", use processes only once they would pay.

    Threads will not do: LIBSVM and LIBLINEAR keep one random generator for the whole process.
    """
    if n_jobs == "auto" and joblib.effective_n_jobs(None) > 1:
        n_jobs = None  # The caller has chosen a backend, such as Dask.
    elif n_jobs == "auto":
        n_jobs = thread_count("auto") if multiprocessing.parent_process() is None else 1
        if n_jobs > 1 and n_left > 1:
            start = time.perf_counter()
            # One BLAS thread, as in a worker, so that where a job runs does not change its result.
            with single_threaded_blas():
                for n_done, (function, args, _) in enumerate(jobs, start=1):
                    yield function.function(*args)
                    seconds_left = (time.perf_counter() - start) / n_done * (n_left - n_done)
                    if seconds_left > _SECONDS_WORTH_PROCESSES and n_left - n_done > 1:
                        break
                else:
                    return
        else:
            n_jobs = 1
    yield from Parallel(n_jobs=n_jobs, return_as="generator")(jobs)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignColumns(ColumnModel):
    estimators: list[Any]
    #: For a precomputed kernel, the training samples that each column saw.
    seen: list[Array] | None = None

    @classmethod
    def of(cls, estimators: list[Any], seen: list[Array] | None, scale: float) -> Self:
        n_iter = np.array([np.max(getattr(one, "n_iter_", None) or 0) for one in estimators])
        cap = getattr(estimators[0], "max_iter", None) or -1
        # Only solvers have a tolerance to reach; boosting always runs to its ``max_iter``.
        has_cap = cap > 0 and not hasattr(estimators[0], "staged_predict")
        converged = n_iter < (cap if has_cap else np.inf)
        return cls(
            estimators=estimators, seen=seen, scale=scale, n_iter=n_iter, converged=converged
        )

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        scores = np.empty((self.n_columns, X.shape[0]))
        config = get_config()  # Each thread has its own.

        def score(column: int) -> None:
            rows = X if self.seen is None else take_features(X, self.seen[column])
            with config_context(**config):
                scores[column] = _score(self.estimators[column], rows)

        n_threads = thread_count(n_jobs) if X.shape[0] >= _ROWS_WORTH_THREADS else 1
        map_on_threads(score, range(self.n_columns), n_threads)
        return np.ascontiguousarray(scores.T)

    def take(self, columns: Array) -> Self:
        indices = np.arange(self.n_columns)[columns]
        seen = None if self.seen is None else [self.seen[index] for index in indices]
        return self.of([self.estimators[index] for index in indices], seen, self.scale)


def _score(estimator: Any, X: Matrix) -> Array:
    """Return margins, else probabilities as clipped log-odds, else labels as -1 and +1."""
    if hasattr(estimator, "decision_function"):
        return np.ravel(estimator.decision_function(X))
    if hasattr(estimator, "predict_proba"):
        return _log_odds(estimator, X)
    return np.where(np.ravel(estimator.predict(X)) > 0, 1.0, -1.0)


def _log_odds(estimator: Any, X: Matrix) -> Array:
    logs = np.log(np.maximum(estimator.predict_proba(X), _LEAST_PROBABILITY))
    return np.asarray(logs[:, 1] - logs[:, 0])


def _scale(estimator: Any, X: Matrix) -> float:
    """Return the log-odds per unit of score. Margins beside probabilities need not be log-odds."""
    if not hasattr(estimator, "predict_proba"):
        return MARGIN_SCALE
    if not hasattr(estimator, "decision_function"):
        return 1.0
    log_odds, margins = _log_odds(estimator, X), _score(estimator, X)
    unclipped = np.abs(log_odds) < -np.log(_LEAST_PROBABILITY) / 2
    same = np.allclose(log_odds[unclipped], margins[unclipped], atol=0.01)
    return 1.0 if same else MARGIN_SCALE
