"""Cross-validating a grid of methods on several data sets."""

import platform
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from ecoc import __version__
from ecoc._output import FilePath
from ecoc._threads import thread_count
from ecoc._typing import Array, Jobs, Progress
from ecoc.evaluation.comparison import Comparison, folds_table
from ecoc.evaluation.fingerprint import fingerprint
from ecoc.evaluation.grid import Dataset, Method, list_methods, read_datasets
from ecoc.evaluation.scoring import Figures, Fold, score_method
from ecoc.evaluation.store import Store

DEFAULT_CODES = ("hecoc", "ovo", "ova")
DEFAULT_LEARNERS = ("svm",)
DEFAULT_DECODERS = ("likelihood",)

#: The first report of progress, whose count is of the fits found in the store.
STARTING = "Starting"

#: Starting processes pays with this many rows over all fits, or once fits have taken this long.
_ROWS_WORTH_PROCESSES = 100_000
_SECONDS_WORTH_PROCESSES = 2.0
_MOST_RESULTS = 2_000_000


def compare(
    datasets: Any,
    *,
    codes: Any = DEFAULT_CODES,
    learners: Any = DEFAULT_LEARNERS,
    decoders: Any = DEFAULT_DECODERS,
    cv: int | Mapping[str, int] = 10,
    repeats: int = 1,
    tune: bool = False,
    baselines: bool = True,
    out: FilePath | None = None,
    n_jobs: Jobs = "auto",
    random_state: int | None = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Cross-validate every code with every learner and decoder, all on the same folds.

    Encoding, scaling, tuning and code design see the training rows only. Each of the first four
    arguments is one item, a list, or a dict whose keys name the items in the results.

    Parameters
    ----------
    datasets : str, path, Table or (X, y)
        A string is a bundled set's name or a file's.
    codes : default=("hecoc", "ovo", "ova")
        What `ECOCClassifier` takes, ``"hecoc:n_trees=5"`` or ``"FILE.py:name"``.
    learners : default=("svm",)
        Classifiers, names such as ``"poly-svm"``, ``"svm:C=10"`` or ``"tree"``, or
        ``"FILE.py:name"``.
    decoders : default=("likelihood",)
        What `ECOCClassifier` takes, or ``"FILE.py:name"``. They share each fitted model.
    cv : int or dict, default=10
        The number of shuffled, stratified folds, or a number for each data set's name.
    repeats : int, default=1
        How many shuffles to cross-validate.
    tune : bool, default=False
        Whether to choose C and gamma by cross-validation inside each training fold.
    baselines : bool, default=True
        Whether to add scikit-learn's ``SVC`` and multinomial ``LogisticRegression``.
    out : path, default=None
        A folder for the results. Folds are stored there as they end, and never fitted twice.
    n_jobs : int, None or "auto", default="auto"
        How many fits run at once, through joblib. Each uses one thread.
    random_state : int, default=0
        Seeds the folds, and any design or learner without a seed of its own.
    progress : callable, default=None
        Called with (what is being done, fits finished, fits in all).

    Returns
    -------
    Comparison
        A method that raised an error has ``status == "failed"`` in its ``folds``.
    """
    thread_count(n_jobs)
    seed = _whole("random_state", 0 if random_state is None else random_state, 0)
    repeats = _whole("repeats", repeats, 1)
    methods = list_methods(codes, learners, decoders, baselines)
    n_folds = {
        dataset: _whole("cv", cv.get(dataset.name) if isinstance(cv, Mapping) else cv, 2)
        for dataset in read_datasets(datasets)
    }
    _check_size(sum(n_folds.values()) * repeats * sum(len(method.decoders) for method in methods))
    options = {"seed": seed, "tune": bool(tune), "versions": _versions()}
    splits = [s for dataset, n in n_folds.items() for s in _splits(dataset, n, repeats, options)]
    store = Store(out)

    _fit_missing(splits, methods, store, bool(tune), seed, n_jobs, progress or (lambda *_: None))

    settings = options | {
        "repeats": repeats,
        "datasets": {dataset.name: _describe(dataset, n) for dataset, n in n_folds.items()},
        "codes": {m.code_name: _parameters(m.code) for m in methods if m.code is not None},
        "learners": {m.learner_name: _parameters(m.learner) for m in methods},
        "decoders": list(methods[0].decoders),
    }
    comparison = Comparison(folds_table(list(_rows(splits, methods, store))), settings)
    if out is not None:
        comparison.save(out)
    return comparison


@dataclass(frozen=True, eq=False)
class _Split:
    dataset: Dataset
    repeat: int
    #: Counted on through the repeats.
    fold: int
    test: Array
    #: Of the data, the test rows, and the options that all methods share.
    digest: str

    def keys(self, method: Method) -> dict[str, str]:
        """Return the store's key for each of the method's decoders."""
        return {name: self.digest + digest for name, digest in method.digests.items()}


def _splits(dataset: Dataset, n_folds: int, repeats: int, options: dict) -> Iterator[_Split]:
    for repeat, tests in enumerate(dataset.test_rows(n_folds, repeats, options["seed"])):
        for fold, test in enumerate(tests, start=repeat * len(tests)):
            yield _Split(dataset, repeat, fold, test, fingerprint((dataset.digest, test, options)))


def _fit_missing(
    splits: list[_Split],
    methods: list[Method],
    store: Store,
    tune: bool,
    seed: int,
    n_jobs: Jobs,
    progress: Progress,
) -> None:
    # The largest sets go first, so that no worker is left with a long fit at the end.
    missing = {
        split: [method for method in methods if not store.has(split.keys(method).values())]
        for split in sorted(splits, key=lambda split: -len(split.dataset.y))
    }

    def jobs() -> Iterator[Any]:
        for split, unfinished in missing.items():
            fold = Fold.of(split.dataset, split.test) if unfinished else None
            for method in unfinished:
                yield delayed(_job)(split.keys(method), method, fold, tune, seed)

    total = len(splits) * len(methods)
    n_stored = total - sum(map(len, missing.values()))
    n_rows = sum(len(split.dataset.y) * len(left) for split, left in missing.items())
    progress(STARTING, n_stored, total)
    for done, figures in enumerate(_run(jobs(), n_jobs, n_rows), start=n_stored + 1):
        store.add(figures)
        progress(f"Fitted {done:,} of {total:,}", done, total)


def _run(jobs: Iterator[Any], n_jobs: Jobs, n_rows: int) -> Iterator[Any]:
    """Yield results as they come. With "auto", a grid that may be quick starts no processes yet."""
    # One fit a batch, to be stored as it ends; and no memory maps, which are read-only.
    parallel = partial(Parallel, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    if n_jobs == "auto" and n_rows < _ROWS_WORTH_PROCESSES:
        deadline = time.monotonic() + _SECONDS_WORTH_PROCESSES
        early = iter(lambda: next(jobs, None) if time.monotonic() < deadline else None, None)
        yield from parallel(None)(early)
    if first := next(jobs, None):
        yield from parallel(-1 if n_jobs == "auto" else n_jobs)(chain([first], jobs))


def _job(keys: dict[str, str], *arguments: Any) -> dict[str, Figures]:
    return {keys[name]: figures for name, figures in score_method(*arguments).items()}


def _rows(splits: list[_Split], methods: list[Method], store: Store) -> Iterator[dict[str, Any]]:
    for split in splits:
        where = {"fold": split.fold, "repeat": split.repeat, "n_test": len(split.test)}
        for method in methods:
            names = {"code": method.code_name, "learner": method.learner_name}
            for decoder, key in split.keys(method).items():
                yield (
                    {"dataset": split.dataset.name, "decoder": decoder} | names | where | store[key]
                )


def _whole(option: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise ValueError(f"{option} must be a whole number of {least} or more; got {value!r}.")
    return int(value)


def _check_size(n_results: int) -> None:
    if n_results > _MOST_RESULTS:
        raise ValueError(
            f"This comparison would have {n_results:,} rows of results, past the limit of "
            f"{_MOST_RESULTS:,}. Use fewer folds, repeats or methods."
        )


def _describe(dataset: Dataset, n_folds: int) -> dict[str, Any]:
    sizes = np.bincount(dataset.classes)
    return {
        "rows": len(dataset.y),
        "features": dataset.X.shape[1],
        "classes": len(sizes),
        "untested_classes": int((sizes == 1).sum()),
        "folds": min(n_folds, int(sizes[sizes > 1].sum())),
        "digest": dataset.digest,
    }


def _parameters(estimator: Any) -> str:
    pairs = estimator.get_params(deep=False).items()
    shown = (f"{key}={getattr(value, '__name__', None) or repr(value)}" for key, value in pairs)
    return " ".join(f"{type(estimator).__name__}({', '.join(shown)})".split())


def _versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    return {"ecoc": __version__, "python": platform.python_version(), **packages}
