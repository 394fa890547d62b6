"""Sums of kernel values over support vectors: every column's score from one pass."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver._kernels import Kernel, Measure
from ecoc.solver.scoring import Scorer, parts

#: Storing and decoding a score takes as long as this many multiplications.
_OUTPUT_COST = 300


@dataclass(frozen=True, eq=False, kw_only=True)
class Expansion:
    """The function ``kernel(X, vectors) @ coef + intercept``."""

    kernel: Kernel
    #: Dense or CSR; None for a precomputed kernel, of which `support` picks the columns.
    vectors: Any
    #: The vectors' indices among the training rows.
    support: Array
    #: CSC of shape (vectors, outputs).
    coef: Any
    intercept: Array
    #: Whether float32 kernel values are precise enough.
    single: bool

    def __post_init__(self) -> None:
        given = self.kernel.name == "precomputed"
        if given != (self.vectors is None) or not sparse.issparse(self.coef):
            raise ValueError("The support vectors or coefficients do not suit the kernel.")
        n_vectors = len(self.support) if given else self.vectors.shape[0]
        if self.coef.shape != (n_vectors, len(self.intercept)) or (self.support < 0).any():
            raise ValueError("The coefficients do not match the support vectors and intercepts.")

    def evaluate(self, X: Matrix, n_threads: int = 1) -> Array:
        """Return float64 values of shape (rows, outputs). A row's do not depend on the others."""
        n_rows, n_features = X.shape
        if self.vectors is not None and n_features != self.vectors.shape[1]:
            raise ValueError(f"X has {n_features} features; expected {self.vectors.shape[1]}.")
        scores, spans = np.empty((n_rows, len(self.intercept))), self.parts(X, n_threads)
        evaluate = self.scorer.fill if self._is_compiled else self._evaluate_given

        def fill(span: slice) -> None:
            part = X if len(spans) == 1 else X[span]
            out = evaluate(part, scores[span])
            if self.single and self.kernel.name == "poly" and not np.isfinite(out).all():
                overflowed = ~np.isfinite(out).all(axis=1)
                out[overflowed] = self._double.fill(part[overflowed], out[overflowed])
            if not np.isfinite(out).all():
                raise ValueError(
                    "The kernel overflows on some samples, which lie far outside the training "
                    "data. Check their values, or scale the features (StandardScaler)."
                )
            out += self.intercept

        map_on_threads(fill, spans, n_threads)
        return scores

    def parts(self, X: Matrix, n_threads: int) -> list[slice]:
        """Split X for threads, and set up what they share, lest each of them do so."""
        cost: float = self.coef.nnz + _OUTPUT_COST * len(self.intercept) + 4 * X.shape[1]
        if self._is_compiled:
            cost += self.scorer.cost * self.vectors.shape[0]
        return parts(X.shape[0], cost, n_threads)

    @property
    def _is_compiled(self) -> bool:
        return self.kernel.type.measure != Measure.PRECOMPUTED

    def _evaluate_given(self, X: Matrix, out: Array) -> Array:
        given = X[:, self.support] if self.vectors is None else self.kernel.call(X, self.vectors)
        products = given @ self.coef
        out[:] = products.toarray() if sparse.issparse(products) else products
        return out

    @cached_property
    def scorer(self) -> Scorer:
        if not self.single:
            return self._double
        return Scorer(self.kernel, self.vectors, self.coef, np.float32)

    @cached_property
    def _double(self) -> Scorer:
        return Scorer(self.kernel, self.vectors, self.coef, np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
