"""Column models made of other column models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners.base import ColumnModel
from ecoc.learners.kernel_columns import KernelColumns
from ecoc.learners.rows import take_features
from ecoc.solver import Expansion


def join(
    models: Sequence[ColumnModel],
    positions: Sequence[Array] | None = None,
    *,
    same_samples: bool = False,
) -> ColumnModel:
    """Make one model of several that one learner fitted.

    Their columns follow one another, unless `positions` says where each model's columns go.
    Kernel columns whose support indexes the `same_samples` come to share their kernel values.
    """
    if len(models) == 1 and positions is None:
        return models[0]
    n_columns = sum(model.n_columns for model in models)
    order = np.arange(n_columns) if positions is None else np.argsort(np.concatenate(positions))
    common: dict[str, Any] = {
        "scale": models[0].scale,
        "n_iter": np.concatenate([model.n_iter for model in models])[order],
        "converged": np.concatenate([model.converged for model in models])[order],
    }
    expansions = [model.expansion for model in models if isinstance(model, KernelColumns)]
    if same_samples and len(expansions) == len(models) and expansions[0].vectors is not None:
        return KernelColumns(expansion=_merged(expansions, order), **common)
    return JoinedColumns(parts=list(models), order=order, **common)


def _merged(parts: list[Expansion], order: Array) -> Expansion:
    """Return one expansion with the parts' outputs in that order, and each support vector once."""
    supports = np.concatenate([part.support for part in parts])
    _, first, places = np.unique(supports, return_index=True, return_inverse=True)
    # The vectors keep their order, in which a column meets its own in runs.
    first, places = np.sort(first), first.argsort().argsort()[places]
    support = supports[first]
    starts = np.cumsum([0, *(len(part.support) for part in parts)])
    indices = [
        places[start + part.coef.indices] for start, part in zip(starts, parts, strict=False)
    ]
    counts = np.concatenate([[0], *(np.diff(part.coef.indptr) for part in parts)])
    coef = sparse.csc_array(
        (
            np.concatenate([part.coef.data for part in parts]),
            np.concatenate(indices),
            counts.cumsum(),
        ),
        shape=(len(support), len(order)),
    )
    return replace(
        min(parts, key=lambda part: part.single),
        vectors=stack_rows([part.vectors for part in parts])[first],
        support=support,
        coef=coef[:, order],
        intercept=np.concatenate([part.intercept for part in parts])[order],
    )


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """Stack dense or sparse samples. The result is CSR if any part is sparse."""
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class JoinedColumns(ColumnModel):
    parts: list[ColumnModel]
    #: Where each column lies among the parts' columns, laid end to end.
    order: Array

    def __post_init__(self) -> None:
        available = sum(part.n_columns for part in self.parts)
        inside = (self.order >= 0) & (self.order < available)
        if self.order.shape != (self.n_columns,) or not inside.all():
            raise ValueError("The order of the joined columns does not match their parts.")

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        return np.hstack([part.scores(X, n_jobs) for part in self.parts]).take(self.order, axis=1)

    def take(self, columns: Array) -> Self:
        used, order = np.unique(self.order[columns], return_inverse=True)
        parts, start = [], 0
        for part in self.parts:
            own = used[(used >= start) & (used < start + part.n_columns)] - start
            if len(own):
                parts.append(part.take(own))
            start += part.n_columns
        return replace(
            self,
            parts=parts,
            order=order,
            n_iter=self.n_iter[columns],
            converged=self.converged[columns],
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class MaskedColumns(ColumnModel):
    """Columns that see only some of the features."""

    model: ColumnModel
    features: Array

    @classmethod
    def of(cls, model: ColumnModel, features: Array) -> Self:
        return cls(
            model=model,
            features=features,
            scale=model.scale,
            n_iter=model.n_iter,
            converged=model.converged,
        )

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        return self.model.scores(take_features(X, self.features), n_jobs)

    def take(self, columns: Array) -> Self:
        return self.of(self.model.take(columns), self.features)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConstantColumns(ColumnModel):
    """Columns that had nothing to learn, because a fold held one of their sides out."""

    values: Array

    @classmethod
    def of(cls, values: Array, scale: float) -> Self:
        done = np.ones(len(values), dtype=bool)
        return cls(values=values, scale=scale, n_iter=np.zeros(len(values), int), converged=done)

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        return np.tile(self.values, (X.shape[0], 1))

    def take(self, columns: Array) -> Self:
        return self.of(self.values[columns], self.scale)


def estimators_of(model: ColumnModel) -> list[object]:
    """Return each column's fitted scikit-learn classifier; built-in learners have none."""
    if isinstance(model, MaskedColumns):
        return estimators_of(model.model)
    if isinstance(model, JoinedColumns):
        estimators = [estimator for part in model.parts for estimator in estimators_of(part)]
        return [estimators[index] for index in model.order] if estimators else []
    return list(getattr(model, "estimators", []))
