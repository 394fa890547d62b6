"""Column models made of other column models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Jobs, Matrix, as_dense, is_sparse
from ecoc.learners import ColumnModel, KernelColumns, LinearColumns, take_features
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
    starts = np.cumsum([0, *(len(part.support) for part in parts)])
    entries = [start + part.coef.indices for start, part in zip(starts, parts, strict=False)]
    places = np.concatenate(entries)
    used = np.flatnonzero(np.bincount(places, minlength=len(supports)))
    # The vectors keep their order, in which a column meets its own in runs.
    first = used[np.sort(np.unique(supports[used], return_index=True)[1])]
    ranks = np.empty(supports.max(initial=0) + 1, np.int32)
    ranks[supports[first]] = np.arange(len(first))
    values = np.concatenate([part.coef.data for part in parts])
    counts = np.concatenate([[0], *(np.diff(part.coef.indptr) for part in parts)])
    shape = len(first), len(order)
    return replace(
        min(parts, key=lambda part: part.use_float32),
        vectors=stack_rows([part.support_vectors for part in parts])[first],
        support=supports[first],
        coef=sparse.csc_array((values, ranks[supports[places]], counts.cumsum()), shape)[:, order],
        intercept=np.concatenate([part.intercept for part in parts])[order],
    )


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """Stack dense or sparse samples. The result is CSR if any part is sparse."""
    if any(map(is_sparse, parts)):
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


def kernel_parts(model: ColumnModel) -> list[KernelColumns]:
    """Return the parts of a model that have support vectors."""
    if isinstance(model, MaskedColumns):
        return kernel_parts(model.model)
    if isinstance(model, JoinedColumns):
        return [found for part in model.parts for found in kernel_parts(part)]
    return [model] if isinstance(model, KernelColumns) else []


def as_linear(model: ColumnModel, n_features: int) -> LinearColumns | None:
    """Return the model as weights on all the features, or None if it is not linear in them."""
    if isinstance(model, LinearColumns):
        return model
    if isinstance(model, KernelColumns) and model.expansion.kernel.name == "linear":
        vectors: Any = model.expansion.vectors
        coef, intercept = vectors.T @ model.expansion.coef, model.expansion.intercept
    elif isinstance(model, MaskedColumns) and (part := as_linear(model.model, len(model.features))):
        coef, intercept = np.zeros((n_features, model.n_columns)), part.intercept
        coef[model.features] = part.coef
    elif isinstance(model, JoinedColumns):
        parts = [found for part in model.parts if (found := as_linear(part, n_features))]
        if len(parts) < len(model.parts):
            return None
        coef = np.hstack([part.coef for part in parts])[:, model.order]
        intercept = np.concatenate([part.intercept for part in parts])[model.order]
    elif all(hasattr(one, "coef_") for one in getattr(model, "estimators", [None])):
        estimators: list[Any] = estimators_of(model)
        coef = stack_rows([one.coef_.reshape(1, -1) for one in estimators]).T
        intercept = np.hstack([getattr(one, "intercept_", 0.0) for one in estimators])
    else:
        return None
    return LinearColumns(
        coef=np.ascontiguousarray(as_dense(coef)),
        intercept=intercept,
        scale=model.scale,
        n_iter=model.n_iter,
        converged=model.converged,
    )


def widened(part: Any, n_more: int) -> Any:
    """Return samples, an expansion or built-in columns with more features, which are all zero."""
    if isinstance(part, np.ndarray):
        return np.pad(part, [(0, 0), (0, n_more)])
    if is_sparse(part):
        shape = part.shape[0], part.shape[1] + n_more
        return type(part)((part.data, part.indices, part.indptr), shape)
    if isinstance(part, Expansion):
        return replace(part, vectors=widened(part.vectors, n_more))
    if isinstance(part, KernelColumns):
        return replace(part, expansion=widened(part.expansion, n_more))
    if isinstance(part, LinearColumns):
        return replace(part, coef=np.pad(part.coef, [(0, n_more), (0, 0)]))
    if isinstance(part, JoinedColumns):
        return replace(part, parts=[widened(one, n_more) for one in part.parts])
    return part  # Masked and constant columns never read the new features.


def in_float64(model: ColumnModel) -> ColumnModel:
    """Return the model with all its kernel values computed in float64."""
    if isinstance(model, MaskedColumns):
        return replace(model, model=in_float64(model.model))
    if isinstance(model, JoinedColumns):
        return replace(model, parts=[in_float64(part) for part in model.parts])
    if isinstance(model, KernelColumns) and model.expansion.use_float32:
        return replace(model, expansion=replace(model.expansion, use_float32=False))
    return model
