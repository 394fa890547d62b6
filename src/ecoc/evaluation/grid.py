"""From the arguments of `compare` to named data sets and methods."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils import get_tags

from ecoc._typing import Array, Matrix
from ecoc.codes import get_design
from ecoc.data import Table, read_table
from ecoc.decoding import get_decoder
from ecoc.engine import stratified_folds
from ecoc.engine.inputs import checked_labels
from ecoc.evaluation.comparison import BASELINE, NO_DECODER
from ecoc.evaluation.fingerprint import fingerprint, table_fingerprint
from ecoc.learners import SVM, Logistic
from ecoc.learners.foreign import as_learner
from ecoc.tabular import make_learner, specs


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    #: A DataFrame or a CSR matrix, neither encoded nor scaled.
    X: Matrix
    y: Array

    @cached_property
    def classes(self) -> Array:
        return np.unique(self.y, return_inverse=True)[1]

    @cached_property
    def digest(self) -> str:
        return table_fingerprint(self.X, self.y)

    def test_rows(self, n_folds: int, repeats: int, seed: int) -> Iterator[list[Array]]:
        """Yield, for each repeat, each fold's test rows. No two seeds share a shuffle."""
        for repeat in range(repeats):
            folds = stratified_folds(self.classes, n_folds, seed + (repeat << 32))
            yield [test for _, test in folds]


@dataclass(frozen=True, eq=False)
class Method:
    """What is fitted once in each fold, with the ways in which that model is decoded."""

    code_name: str
    learner_name: str
    #: None for a baseline, whose learner takes all the classes at once.
    code: Any
    learner: Any
    decoders: dict[str, Any]

    @cached_property
    def digests(self) -> dict[str, str]:
        model = self.code, self.learner
        return {name: fingerprint((model, decoder)) for name, decoder in self.decoders.items()}


def read_datasets(datasets: Any) -> list[Dataset]:
    if isinstance(datasets, tuple) and len(datasets) == 2 and _is_matrix(datasets[0]):
        datasets = [datasets]
    tables = _named(datasets, "datasets", _table, lambda _, table: getattr(table, "name", "data"))
    return [_dataset(name, table) for name, table in tables.items()]


def list_methods(codes: Any, learners: Any, decoders: Any, baselines: bool) -> list[Method]:
    """Resolve every name now, so that a slip is refused before anything is fitted."""
    codes = _named(codes, "codes", _code, _label)
    learners = _named(learners, "learners", _learner, _label)
    decoders = _named(decoders, "decoders", _decoder, _label)
    methods = [
        Method(code_name, learner_name, code, learner, decoders)
        for learner_name, learner in learners.items()
        for code_name, code in codes.items()
    ]
    plain = _baselines(learners) if baselines else {}
    return methods + [
        Method(BASELINE, name, None, plain[name], {NO_DECODER: None}) for name in plain
    ]


def _baselines(learners: dict[str, Any]) -> dict[str, Any]:
    """Give scikit-learn's own multiclass models the settings of the learners they stand beside."""
    makers = {
        "SVC": (SVM, SVC, ["C", "kernel", "gamma", "degree", "coef0", "tol"]),
        "multinomial": (Logistic, partial(LogisticRegression, max_iter=1000), ["C"]),
    }
    baselines = {}
    for title, (kind, make, shared) in makers.items():
        twins = {name: one for name, one in learners.items() if type(one) is kind} or {"": kind()}
        for name, twin in twins.items():
            label = title if len(twins) == 1 else f"{title} as {name}"
            options = baseline_options(make(), {key: getattr(twin, key) for key in shared})
            baselines[label] = make(**options)
    return baselines


def baseline_options(model: Any, options: dict[str, Any]) -> dict[str, Any]:
    """From scikit-learn 1.10 on, `LogisticRegression` takes alpha = 1 / C in place of C."""
    if "alpha" not in model.get_params():
        return options
    C = options["C"]
    # A bad C is passed on, so that the fits fail and name it, as those of `Logistic` do.
    return {"alpha": 1 / float(C)} if isinstance(C, Real) and float(C) > 0 else options


def _named(
    given: Any, option: str, resolve: Callable[[Any], Any], label: Callable[[Any, Any], str]
) -> dict[str, Any]:
    """Take one item, a list of them, or a mapping from the names that they should go by."""
    if isinstance(given, Mapping):
        named = {str(name): resolve(item) for name, item in given.items()}
    else:
        named = {}
        items = given if isinstance(given, list | tuple) else [given]
        for item in {one if isinstance(one, str) else id(one): one for one in items}.values():
            resolved = resolve(item)
            name = stem = label(item, resolved)
            while name in named:
                name = f"{stem} ({sum(other.startswith(stem) for other in named) + 1})"
            named[name] = resolved
    if not named:
        raise ValueError(f"{option} is empty. Name at least one.")
    return named


def _label(item: Any, _: Any) -> str:
    if isinstance(item, str):
        return specs.Spec.parse(item).label
    if hasattr(item, "get_params"):
        return " ".join(repr(item).split())
    return "matrix" if np.iterable(item) else getattr(item, "__name__", type(item).__name__)


def _code(item: Any) -> Any:
    return get_design(specs.code_from_spec(item) if isinstance(item, str) else item)


def _decoder(item: Any) -> Any:
    return get_decoder(specs.decoder_from_spec(item) if isinstance(item, str) else item)


def _learner(item: Any) -> Any:
    learner = make_learner(item) if isinstance(item, str) else item
    learner = SVM() if learner is None else learner
    as_learner(learner)
    if get_tags(learner).input_tags.pairwise:
        raise ValueError("compare scales features, so it cannot use a precomputed kernel.")
    return learner


def _table(item: Any) -> Any:
    if isinstance(item, str | os.PathLike):
        return read_table(item)
    if isinstance(item, Table) or (isinstance(item, list | tuple) and len(item) == 2):
        return item
    raise ValueError(
        "A data set is a bundled set's name, a path, a Table or a pair (X, y); "
        f"got a {type(item).__name__}."
    )


def _is_matrix(item: Any) -> bool:
    return len(getattr(item, "shape", ())) == 2


def _dataset(name: str, table: Any) -> Dataset:
    X, y = (table.X, table.y) if isinstance(table, Table) else table
    X = sparse.csr_matrix(X) if sparse.issparse(X) else pd.DataFrame(X)
    y = checked_labels(y, X.shape[0])
    # Every fit is sent the labels and sorts them, which is slow for Python's own strings.
    dataset = Dataset(name, X, y.astype(str) if y.dtype == object else y)
    if (np.bincount(dataset.classes) > 1).sum() < 2:
        raise ValueError(
            f"{name} needs two classes of two or more rows to be cross-validated. "
            "Check that the target holds class labels."
        )
    return dataset
