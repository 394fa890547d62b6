"""Any scikit-learn classifier as a learner: one clone per column."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from sklearn import clone, get_config
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ecoc._threads import single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.learners._base import ColumnModel, Learner, Trainer
from ecoc.learners._rows import take_features, take_params, take_rows

# With less work left than this, starting workers would not pay.
_SECONDS_WORTH_PROCESSES = 1.5
_SECONDS_WORTH_THREADS = 0.1
# Margins are compared with probabilities on about this many samples.
_PROBE_SAMPLES = 100


def as_learner(
    estimator: Any, *, seed: int = 0, fit_params: dict[str, Any] | None = None
) -> Learner:
    """Return SVM() for None, a built-in learner as it is, and anything else adapted.

    `seed` and `fit_params` concern adapted classifiers only; see `SklearnAdapter`.
    """
    if estimator is None:
        from ecoc.learners._svm import SVM

        return SVM()
    if isinstance(estimator, Learner):
        return estimator
    if not _can_classify(estimator):
        raise ValueError(
            "estimator must be SVM(), Logistic() or an instance of a scikit-learn classifier; "
            f"got {estimator!r}."
        )
    return SklearnAdapter(estimator, seed, fit_params)


def is_self_contained(estimator: Any) -> bool:
    """Whether it is scikit-learn's own, with no option that could hold a step or a column name."""
    return type(estimator).__module__.startswith("sklearn.") and all(
        isinstance(value, str | int | float | None)
        for name, value in vars(estimator).items()
        if not (name.startswith("_") or name.endswith("_"))
    )


def _can_classify(estimator: Any) -> bool:
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        return False
    # Some classifiers offer predict only once fitted, and a user's own may not declare its kind.
    kind = get_tags(estimator).estimator_type
    return bool(kind == "classifier" or (kind is None and hasattr(estimator, "predict")))


@dataclass(frozen=True, eq=False)
class SklearnAdapter(Learner):
    estimator: Any
    #: Fills any ``random_state`` left at None, so that a rerun gives the same model.
    seed: int = 0
    #: Metadata routed to the estimator's ``fit``, for the same samples as X.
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
        return _SklearnTrainer(template, X, n_jobs, params)


def _weight_parameter(estimator: Any) -> str:
    """Name the argument of ``fit`` that takes weights; a pipeline's go to its last step."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        name = _weight_parameter(last)
        return name if get_config()["enable_metadata_routing"] else f"{step}__{name}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if any(has_fit_parameter(estimator, name) for name in ("params", "fit_params", "kwargs")):
        # Searches and ensembles hand their fit parameters on.
        inner = getattr(estimator, "estimator", None)
        return "sample_weight" if inner is None else _weight_parameter(inner)
    raise ValueError(
        f"{type(estimator).__name__} does not support sample weights, which sample_weight and "
        "class_weight need. Leave both out, or use a learner whose fit takes sample_weight."
    )


@dataclass(frozen=True, eq=False)
class _SklearnTrainer(Trainer):
    template: Any
    X: Matrix
    n_jobs: Jobs
    params: dict[str, Any]

    def fit(
        self, matrix: Array, sample_codewords: Array, progress: Progress | None = None
    ) -> ColumnModel:
        # This imports slow parts of scikit-learn, which the built-in learners never need.
        from ecoc.learners._sklearn_columns import SklearnColumns, is_decision_tree, score_scale

        samples = np.flatnonzero(sample_codewords >= 0)
        codewords, n_columns = sample_codewords[samples], matrix.shape[1]
        pairwise = get_tags(self.template).input_tags.pairwise

        def arguments(column: int) -> tuple[Any, ...]:
            signs = matrix[:, column][codewords]
            used = signs != 0
            positive = (signs[used] > 0).astype(int)
            return self.template, self.X, samples[used], positive, self.params, pairwise

        estimators = []
        calls, threads = map(arguments, range(n_columns)), is_decision_tree(self.template)
        for estimator in _run(_fit_column, calls, n_columns, self.n_jobs, threads):
            estimators.append(estimator)
            if progress is not None:
                progress("Fitting columns", len(estimators), n_columns)
        seen = [samples[column[codewords] != 0] for column in matrix.T] if pairwise else None
        probe = take_rows(self.X, samples[:: len(samples) // _PROBE_SAMPLES + 1])
        scale = score_scale(estimators[0], probe if seen is None else take_features(probe, seen[0]))
        return SklearnColumns.of(estimators, seen, scale)


def _fit_column(
    template: Any,
    X: Matrix,
    samples: Array,
    y: Array,
    params: dict[str, Any],
    pairwise: bool,
) -> Any:
    if len(samples) < X.shape[0]:
        params = take_params(params, samples, X.shape[0])
        X = take_features(take_rows(X, samples), samples) if pairwise else take_rows(X, samples)
    estimator = clone(template)
    estimator.fit(X, y, **params)
    return estimator


def _run(
    function: Callable[..., Any],
    calls: Iterator[tuple[Any, ...]],
    n_calls: int,
    n_jobs: Jobs,
    threads: bool,
) -> Iterator[Any]:
    """Yield the results of the calls, through joblib. "auto" starts workers once they would pay.

    `threads` will not do for all: LIBSVM and LIBLINEAR keep one random generator per process.
    """
    if n_jobs == "auto" and joblib.effective_n_jobs(None) > 1:
        n_jobs = None  # The caller has chosen a backend, such as Dask.
    elif n_jobs == "auto":
        in_worker = multiprocessing.parent_process() is not None
        n_jobs = 1 if in_worker or n_calls == 1 else thread_count("auto")
        if n_jobs > 1:
            start = time.perf_counter()
            worth = _SECONDS_WORTH_THREADS if threads else _SECONDS_WORTH_PROCESSES
            # One BLAS thread, as in a worker, so that where a call runs does not change its result.
            with single_threaded_blas():
                for n_done, call in enumerate(calls, start=1):
                    yield function(*call)
                    seconds_left = (time.perf_counter() - start) / n_done * (n_calls - n_done)
                    if seconds_left > worth and n_calls - n_done > 1:
                        break
                else:
                    return
    if n_jobs == 1:
        yield from (function(*call) for call in calls)
    else:
        # With a preference, joblib would ignore the number of jobs that the caller has configured.
        prefer = "threads" if threads and n_jobs is not None else None
        parallel = Parallel(n_jobs=n_jobs, return_as="generator", prefer=prefer)
        yield from parallel(delayed(function)(*call) for call in calls)
