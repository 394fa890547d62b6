"""Cross-validating a grid of methods on several data sets."""

import platform
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ecoc import __version__
from ecoc._output import FilePath
from ecoc._threads import thread_count
from ecoc._typing import Jobs, Progress
from ecoc._wording import listed
from ecoc.codes import CodeLike
from ecoc.decoding import DecoderLike
from ecoc.evaluation._comparison import Comparison, folds_table
from ecoc.evaluation._datasets import ComparedData, DataLike, read_datasets
from ecoc.evaluation._fingerprint import fingerprint, package_fingerprint
from ecoc.evaluation._fold import FitOptions
from ecoc.evaluation._folder import FitLog
from ecoc.evaluation._format import DatasetFacts, Settings
from ecoc.evaluation._methods import Method, list_methods
from ecoc.evaluation._names import definition
from ecoc.evaluation._run import Run
from ecoc.evaluation._splits import CvLike, Split, described, make_splits, resolved
from ecoc.evaluation._variants import with_telling_variants

Item = TypeVar("Item")
Several: TypeAlias = Item | Sequence[Item] | Mapping[str, Item]
ForEachSet: TypeAlias = Item | Mapping[str, Item]

_MOST_RESULTS = 2_000_000


def compare(
    datasets: Several[DataLike],
    *,
    codes: Several[CodeLike | type] = ("hecoc", "ovo", "ova"),
    learners: Several[str | BaseEstimator | type] = ("svm",),
    decoders: Several[DecoderLike | type] = ("likelihood",),
    cv: ForEachSet[CvLike] = 10,
    repeats: int = 1,
    tune: bool = False,
    calibrate: bool = False,
    metric: Literal["diagonal", "full"] | None = None,
    baselines: bool = True,
    target: ForEachSet[str | None] = None,
    group: ForEachSet[ArrayLike | None] = None,
    sample_weight: ForEachSet[ArrayLike | None] = None,
    drop: ForEachSet[Sequence[str]] = (),
    keep: ForEachSet[Sequence[str]] = (),
    text: ForEachSet[Sequence[str]] = (),
    categories: ForEachSet[Sequence[str]] = (),
    out: FilePath | None = None,
    n_jobs: Jobs = "auto",
    random_state: int | None = 0,
    progress: Progress | None = None,
    on_note: Callable[[str], None] | None = None,
) -> Comparison:
    """Cross-validate every code with every learner and decoder, all on the same folds.

    Encoding, the metric, tuning and code design see the training rows only. Each of the first four
    arguments is one item, a list, or a dict whose keys name the items in the results. `cv` and the
    columns' roles hold for every data set, or are dicts by the sets' names.

    Parameters
    ----------
    datasets : str, path, Table, (X, y) or data frame
        A string is a bundled set's name or a file's. A data frame alone needs `target`.
    codes, learners, decoders
        What `ECOCClassifier` takes, a class of such, or text such as ``"svm:C=10"`` or
        ``"ward=own.py:Ward:method=average"``. Decoders share each fitted model.
    cv : int, "official", splitter or iterable of (train, test), default=10
        A number means shuffled, stratified folds that keep groups and copies whole. "official" is
        a bundled set's published split.
    repeats : int, default=1
        How many times to shuffle, where `cv` is a number.
    tune : bool, default=False
        Whether to choose C and gamma, for each decoder, inside each training fold.
    calibrate : bool, default=False
        Whether to calibrate inside each training fold, without which an SVM has no log loss.
    metric : {"diagonal", "full"}, default=None
        Fit a `LearnedMetric` on each training fold, for all the methods to work under. It sets
        the width of an rbf kernel too, so ``gamma="scale"`` becomes 1.
    baselines : bool, default=True
        Whether to add scikit-learn's ``SVC`` and multinomial ``LogisticRegression``.
    target, drop, keep, text, categories : column names
        As for `read_table`.
    group, sample_weight : column name or array-like of shape (n_samples,), default=None
        A group's rows stay on one side of every split. Weights count in fits and in scores.
    out : path, default=None
        A folder for the results. Fits are stored there as they end, and a later run reuses them.
    n_jobs : int, None or "auto", default="auto"
        How many fits run at once, through joblib, up to one per core. Each uses one thread.
    random_state : int, default=0
        Seeds the folds, and any splitter, design or learner without a seed of its own.
    progress : callable, default=None
        Called with (what is being done, fits finished, fits to do). Stored fits are not counted.
    on_note : callable, default=None
        Called with each sentence on what was guessed about the data or found in `out`.

    Returns
    -------
    Comparison
        A method that raised an error or crashed has ``status == "failed"`` in its ``folds``.
    """
    thread_count(n_jobs)
    seed = _whole("random_state", 0 if random_state is None else random_state, 0)
    repeats = _whole("repeats", repeats, 1)
    if metric not in (None, "none", "diagonal", "full"):
        raise ValueError(f'metric must be None, "diagonal" or "full"; got {metric!r}.')
    options = FitOptions(seed, bool(tune), bool(calibrate), None if metric == "none" else metric)
    methods = list_methods(codes, learners, decoders, baselines, options.metric is not None)
    roles = {"target": target, "group": group, "weight": sample_weight}
    roles |= {"drop": drop, "keep": keep, "text": text, "categories": categories}
    compared = read_datasets(datasets, roles, seed)
    splits, facts = _all_splits(compared, cv, repeats, seed, methods)

    log, note = FitLog(out), on_note or (lambda _: None)
    for data in compared:
        for guess in data.table.notes:
            note(f"{data.name}: {guess}")
    if log.set_aside:
        warnings.warn(
            f"{out} holds results of an earlier release, whose fits cannot be reused. They are "
            f"kept in {log.set_aside}, and everything is fitted again.",
            stacklevel=2,
        )
    versions = _versions()
    shared = fingerprint((options, versions, package_fingerprint()))
    digests = {one: fingerprint((one.data.digest, one.train, one.test, shared)) for one in splits}
    run = Run(digests, methods, options, log, n_jobs, progress or (lambda *_: None))
    if out is not None:
        run.tell_of_resuming(note, out)
    run.fit_missing()

    folds, facts = with_telling_variants(folds_table(list(run.rows())), facts, splits)
    coded = [method for method in methods if method.code.value is not None]
    settings: Settings = {
        **asdict(options),  # type: ignore[typeddict-item]
        "repeats": repeats,
        "versions": versions,
        "datasets": facts,
        "codes": {one.code.name: definition(one.code.value) for one in coded},
        "learners": {one.learner.name: definition(one.learner.value) for one in methods},
        "decoder_definitions": {one.name: definition(one.value) for one in coded[0].decoders},
        "decoders": [one.name for one in coded[0].decoders],
    }
    comparison = Comparison(folds, settings)
    if out is not None:
        comparison.save(out)
    return comparison


def _all_splits(
    compared: list[ComparedData], cv: Any, repeats: int, seed: int, methods: list[Method]
) -> tuple[list[Split], dict[str, DatasetFacts]]:
    cv = list(cv) if isinstance(cv, Iterator) else cv  # One generator may serve several sets.
    given = cv if isinstance(cv, Mapping) else {data.name: cv for data in compared}
    if lacking := [data.name for data in compared if data.name not in given]:
        raise ValueError(f"cv has no entry for {listed(lacking)}. Name every data set in it.")
    protocols = {data: resolved(given[data.name], seed) for data in compared}
    numbers = [int(cv) for cv in protocols.values() if isinstance(cv, Integral)]
    if repeats > 1 and not numbers:
        raise ValueError(
            "repeats shuffles a number of folds again, but cv fixes the splits. Leave repeats "
            "out, or use a splitter such as RepeatedStratifiedKFold."
        )
    most = _MOST_RESULTS // sum(len(method.decoders) for method in methods)
    _check_size(sum(numbers) * repeats, most)
    splits: list[Split] = []
    facts = {}
    for data, cv in protocols.items():
        for variant in [data, *data.with_new_values()] if isinstance(cv, Integral) else [data]:
            if own := list(make_splits(variant, cv, repeats, seed)):
                facts[variant.name] = _facts(variant, cv, own)
                splits += own
    _check_size(len(splits), most)
    return splits, facts


def _whole(option: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise ValueError(f"{option} must be a whole number of {least} or more; got {value!r}.")
    return int(value)


def _check_size(n_splits: int, most: int) -> None:
    if n_splits > most:
        raise ValueError(
            f"With {n_splits:,} folds in all, this comparison would pass the limit of "
            f"{_MOST_RESULTS:,} rows of results. Use fewer folds, repeats or methods."
        )


def _facts(data: ComparedData, cv: Any, splits: list[Split]) -> DatasetFacts:
    protocol, notes = described(cv, splits)
    tested = np.unique(np.concatenate([data.rows.classes[split.test] for split in splits]))
    return {
        "rows": len(data.rows.classes),
        "features": data.table.X.shape[1],
        "classes": len(data.rows.labels),
        "untested_classes": len(data.rows.labels) - len(tested),
        "folds": sum(split.repeat == 0 for split in splits),
        "digest": data.digest,
        "protocol": protocol,
        "notes": notes + ["Fits and scores are weighted."] * (data.table.weights is not None),
        "guesses": list(data.table.notes) if data.variant_of is None else [],
        "ranked": True,
    }


def _versions() -> dict[str, str]:
    names = "numpy", "scipy", "pandas", "scikit-learn", "numba"
    packages = {name: version(name) for name in names}
    return {"ecoc": __version__, "python": platform.python_version(), **packages}
