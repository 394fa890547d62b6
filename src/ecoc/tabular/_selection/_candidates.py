"""The settings that the user's options leave open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from ecoc._typing import Jobs, Matrix, is_sparse
from ecoc.codes import HECOC, CodeLike
from ecoc.decoding import DecoderLike
from ecoc.estimators import KernelLogistic, LearnedMetric
from ecoc.learners import SVM
from ecoc.metric import METRIC_KERNELS, Metric
from ecoc.tabular._selection._encoded import Encoded
from ecoc.tabular.encoding import Kind

#: HECOC's columns against each class's nearest classes, which validation may take away.
N_NEIGHBOURS = 4
#: The tree of so many classes is nearly a chain: as costly as one-vs-all, and less accurate.
_MOST_CLASSES_IN_A_TREE = 200
#: Looser than the solver's default, which is far below the noise of any table.
_TOLERANCE = 1e-2

#: For each ``metric`` option, the (metric, kernel) pairs to try. The first is the likeliest best.
_PAIRS = {
    "auto": [("diagonal", "laplacian"), ("full", "exponential"), ("none", "rbf")],
    "diagonal": [("diagonal", "laplacian"), ("diagonal", "rbf")],
    "full": [("full", "exponential"), ("full", "rbf")],
    "none": [("none", "rbf"), ("none", "laplacian")],
}


@dataclass(frozen=True, eq=False)
class Setting:
    """A metric to learn, if any, and the learner of the columns under it."""

    metric: LearnedMetric | None
    learner: Any
    #: Above 0, a code is fitted in each region of so many rows, perhaps under a further metric.
    region_size: int = 0
    region_metric: LearnedMetric | None = None
    #: Above 0, the regions are fitted on a sample of so many rows.
    n_rows: int = 0
    #: Whether the metric leaves out the terms of free text.
    ignores_text: bool = False

    @property
    def is_logistic(self) -> bool:
        """Whether the learner is a whole classifier, which needs no code and no calibration."""
        return isinstance(self.learner, KernelLogistic)

    @property
    def overlap(self) -> float:
        """A region's fringe as a share of its size. Larger regions have less border."""
        return 0.3 if self.is_logistic else 0.5

    def metric_for(self, data: Encoded) -> LearnedMetric | None:
        if self.metric is None:
            return None
        numbers = np.flatnonzero(data.kinds == Kind.NUMBER)
        features = np.flatnonzero(data.kinds != Kind.TERM) if self.ignores_text else None
        metric = clone(self.metric)
        return metric.set_params(numeric_features=numbers, features=features)

    def learned_on(self, data: Encoded) -> Metric | None:
        metric = self.metric_for(data)
        return metric and metric.fit(data.X, data.classes, data.weights, data.groups).metric_

    def in_words(self) -> dict[str, object]:
        options = self.learner.get_params()
        words: dict[str, object] = {"metric": self.metric.kind if self.metric else "none"}
        if self.is_logistic:
            words = {"learner": "kernel logistic"} | words
        if self.metric is not None and self.metric.scaling != "none":
            words["scaling"] = self.metric.scaling
        if self.ignores_text:
            words["text"] = "unused"
        used = ["kernel", "C"] if options.get("kernel") == "linear" else ["kernel", "C", "gamma"]
        words |= {name: options[name] for name in used if name in options}
        if self.region_size:
            own = "each with its own metric" if self.region_metric else "sharing the metric"
            words["regions"] = f"of about {self.region_size:,} rows {own}"
        if self.n_rows:
            words["sample"] = f"of {self.n_rows:,} rows as more gained nothing"
        return words


def mapped(metric: Metric | None, X: Matrix) -> Matrix:
    return X if metric is None else metric.transform(X)


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    learner: Any
    #: The names of the learner's parameters that the user set, which tuning must leave alone.
    fixed: frozenset[str] = frozenset()
    #: Only the plain name "hecoc" leaves anything open.
    code: CodeLike = "hecoc"
    decoder: DecoderLike = "likelihood"
    tune: bool = True
    metric: str = "auto"
    n_jobs: Jobs = "auto"
    seed: int = 0
    #: Whether the search sees only a sample, on which a learned metric shows less than its worth.
    is_large: bool = False

    @property
    def has_distance_kernel(self) -> bool:
        return isinstance(self.learner, SVM) and self.learner.kernel in METRIC_KERNELS

    @property
    def is_code_open(self) -> bool:
        return self.tune and isinstance(self.code, str) and self.code == "hecoc"

    def is_learner_open(self, data: Encoded) -> bool:
        """Whether `KernelLogistic` may take the place of the SVMs, in a large table's regions."""
        is_thin = is_sparse(data.X) or data.is_text or len(data.labels) > _MOST_CLASSES_IN_A_TREE
        return self.is_code_open and self.metric != "none" and not (self.fixed or is_thin)

    def settings(self, data: Encoded) -> list[Setting]:
        """Return the candidates, whose C and gamma are yet to be tuned."""
        is_open = self.tune and self.has_distance_kernel
        kind = self.metric
        # A gamma that the user chose is for the features as they are. Terms are weighted already.
        is_all_text = (data.kinds == Kind.TERM).all()
        if kind == "auto" and not (is_open and "gamma" not in self.fixed and not is_all_text):
            kind = "none"
        if not is_open:
            kernel = self.learner.kernel if self.has_distance_kernel else "rbf"
            return [Setting(self._metric(kind, kernel, data), self.learner)]
        pairs = _PAIRS[kind]
        if self.is_large and kind == "auto" and not (is_sparse(data.X) or data.is_text):
            pairs = [pair for pair in pairs if pair[0] != "none"]
        if self.fixed & {"kernel", "gamma"} or is_sparse(data.X) or data.is_text:
            kinds = dict.fromkeys(kind for kind, _ in pairs)
            if is_sparse(data.X) and len(kinds) > 1:
                del kinds["full"]
            pairs = [(kind, self.learner.kernel) for kind in kinds]
        loose = {} if "tol" in self.fixed else {"tol": _TOLERANCE}
        candidates = [(kind, kernel, False) for kind, kernel in pairs]
        if data.is_text and not is_all_text and not self.fixed & {"kernel", "gamma"}:
            # Terms make the rows sparse, which rules out the best metrics for the other columns.
            candidates += [(name, kernel, True) for name, kernel in _PAIRS[kind] if name != "none"]
        return [
            Setting(
                self._metric(kind, kernel, data, ignores_text),
                clone(self.learner).set_params(kernel=kernel, **loose),
                ignores_text=ignores_text,
            )
            for kind, kernel, ignores_text in candidates
        ]

    def widest_code(self, data: Encoded) -> CodeLike:
        """Return the code with every column that validation may want."""
        if not self.is_code_open:
            return self.code
        if data.is_text or len(data.labels) > _MOST_CLASSES_IN_A_TREE:
            return "ova"
        return class_tree(N_NEIGHBOURS if self.has_distance_kernel else 0, self.seed)

    def _metric(
        self, kind: Any, kernel: str, data: Encoded, ignores_text: bool = False
    ) -> LearnedMetric | None:
        if kind == "none":
            return None
        # The Manhattan distance between ranks is the one closest to what trees go by.
        scaling: Any = "quantile" if kernel == "laplacian" else "robust"
        return LearnedMetric(
            kind,
            kernel=kernel,
            scaling="none" if is_sparse(data.X) and not ignores_text else scaling,
            n_steps=int(np.clip(np.sqrt(len(data.classes)), 24, 100)),
            random_state=self.seed,
        )


def class_tree(n_neighbours: int, seed: int) -> HECOC:
    """Standardising the features would undo a metric."""
    return HECOC(standardize=False, max_samples=64, n_neighbors=n_neighbours, random_state=seed)
