"""scikit-learn's `SVC` as a one-vs-one code: its parameters, and its attributes in its layout."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_array, compute_class_weight

from ecoc._typing import Array, ClassWeight, Matrix, MatrixLike, Seed, as_dense, is_sparse
from ecoc._validation import seed_of
from ecoc.decoding import LibsvmVote
from ecoc.engine import (
    Code,
    FittedCode,
    as_linear,
    checked_labels,
    checked_rows,
    fit_decoding,
    make_task,
)
from ecoc.estimators._base import CodeClassifier, feature_names, offered_if, print_progress
from ecoc.estimators._paths import designed
from ecoc.learners import SVM, KernelColumns

_CALIBRATION_FOLDS = 5
#: It stands for an infinite C, as the solver needs finite bounds.
_HARD_MARGIN = 1e10


class _SupportKeepingSVM(SVM):
    _keeps_support_vectors = True


def _check_probability(svc: "SVC") -> None:
    if not svc._calibrates:
        raise AttributeError("predict_proba is not available when probability=False")


class SVC(CodeClassifier):
    """A replacement for `sklearn.svm.SVC`, which trains all pairs of classes on one kernel cache.

    The parameters, their defaults and the attributes are scikit-learn's. `kernel` may also be
    "exponential" or "laplacian", `cache_size` may be "auto", and `shrinking` has no effect. It
    uses all available cores. `ECOCClassifier` offers other codes, decoders and learners.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. A class without weight is left out.
    class_weight_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_support,)
        Indices into X, class by class.
    support_vectors_ : ndarray or CSR matrix of shape (n_support, n_features)
        Empty for a precomputed or callable kernel.
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : ndarray or CSR matrix of shape (n_classes - 1, n_support)
    intercept_, n_iter_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
    coef_ : ndarray or CSR matrix of shape (n_classes * (n_classes - 1) / 2, n_features)
        Only for the linear kernel.
    fit_status_ : int
        0 if every pair converged, and otherwise 1.
    shape_fit_ : tuple
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | Literal["scale", "auto"] = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | Literal["auto"] = 200,
        class_weight: ClassWeight = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit an SVM to each pair of classes. A weight of zero or less leaves a sample out."""
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError(
                "decision_function_shape must be 'ovr' or 'ovo'; "
                f"got {self.decision_function_shape!r}."
            )
        samples = checked_rows(self._kernel_values(X, X), None)
        y = checked_labels(y, samples.shape[0])
        labels, classes = np.unique(y, return_inverse=True)
        factors = compute_class_weight(self.class_weight, classes=labels, y=y)
        task = make_task(
            samples,
            y,
            self._learner().resolve(samples, None),  # No weight moves gamma="scale".
            sample_weight=_positive_part(sample_weight, classes) * factors[classes],
            seed=seed_of(self.random_state),
            progress=print_progress if self.verbose else None,
            feature_names=None if callable(self.kernel) else feature_names(X),
        )
        code = designed(task, "ovo")[1]
        columns = task.fit(code)
        assert isinstance(columns, KernelColumns)
        decoder = LibsvmVote(break_ties=bool(self.break_ties))
        cv = _CALIBRATION_FOLDS if self._calibrates else None
        fitted = fit_decoding(task, code, columns, decoder, cv)
        if self.kernel == "linear" and not is_sparse(samples):
            fitted = replace(fitted, columns=as_linear(columns, samples.shape[1]) or columns)

        self.fitted_code_, self.expansion_ = fitted, columns.expansion
        self.training_samples_ = X if callable(self.kernel) else None
        self.class_weight_ = factors[np.searchsorted(labels, task.labels)]
        self.shape_fit_ = (
            X.shape if callable(self.kernel) and hasattr(X, "shape") else samples.shape
        )
        self._record_support(code, columns.expansion.support, task.kept)
        self._record_input(task)
        return self

    def _learner(self) -> SVM:
        return _SupportKeepingSVM(
            C=_HARD_MARGIN if np.inf == self.C else self.C,
            kernel="precomputed" if callable(self.kernel) else self.kernel,
            gamma=self.gamma,
            degree=self.degree,
            coef0=self.coef0,
            tol=self.tol,
            max_iter=self.max_iter,
            cache_size=self.cache_size,
        )

    def _record_support(self, code: Code, support: Array, kept: Array | None) -> None:
        classes = code.sample_codewords[support]
        self.support_order_ = np.lexsort((support, classes))
        support = support if kept is None else np.flatnonzero(kept)[support]
        self.support_ = support[self.support_order_].astype(np.int32)
        self.n_support_ = np.bincount(classes, minlength=len(code.matrix)).astype(np.int32)

    def _kernel_values(self, X: Any, training_samples: Any) -> Any:
        """A callable kernel gets X as it came, which need not be numbers."""
        if not callable(self.kernel):
            return X
        values = self.kernel(X, training_samples)
        return as_dense(values)

    def _samples(self, X: Any) -> Matrix:
        self._check_fitted()
        return super()._samples(self._kernel_values(X, self.training_samples_))

    def predict(self, X: MatrixLike) -> Array:
        """Return the label with the most votes. Ties go to the first, unless `break_ties`."""
        self._check_fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        voting = self._voting(bool(self.break_ties))
        winners = voting.map_scores(lambda s: voting.decoder.losses(s).argmin(1), self._samples(X))
        return np.asarray(self.classes_[winners])

    def decision_function(self, X: MatrixLike) -> Array:
        """Return each class's votes, adjusted by its margins, or for "ovo" each pair's score.

        With two classes it is one score per sample, positive for the second.
        """
        samples = self._samples(X)
        if self.decision_function_shape == "ovr" and len(self.classes_) > 2:
            voting = self._voting(break_ties=True)
            return -voting.map_scores(voting.decoder.losses, samples)
        scores = self.fitted_code_.columns.scores(samples)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    @offered_if(_check_probability)
    def predict_proba(self, X: MatrixLike) -> Array:
        """Return each class's probability. The largest is that of the class `predict` gives."""
        samples = self._samples(X)
        if self.fitted_code_.calibration is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._voting(bool(self.break_ties)).predict_proba(samples)

    @offered_if(_check_probability)
    def predict_log_proba(self, X: MatrixLike) -> Array:
        """Return the logarithms of `predict_proba`."""
        return np.log(self.predict_proba(X).clip(np.finfo(float).tiny))

    def _voting(self, break_ties: bool) -> FittedCode:
        fitted = self.fitted_code_
        if getattr(fitted.decoder, "break_ties", None) == break_ties:
            return fitted
        return fitted.with_decoder(LibsvmVote(break_ties=break_ties))

    @property
    def _calibrates(self) -> bool:
        # scikit-learn's own default is this text, which `get_params` may have handed over.
        return bool(self.probability) and str(self.probability) != "deprecated"

    @property
    def support_vectors_(self) -> Matrix:
        if self.expansion_.vectors is None:
            return np.empty((0, 0))
        return self._in_the_form_of_x(self.expansion_.vectors[self.support_order_].astype(float))

    @property
    def dual_coef_(self) -> Matrix:
        """Row i holds a vector's coefficient against the i-th of the classes other than its own."""
        coef, places = self.expansion_.coef.tocoo(), self.support_order_.argsort()
        n_classes = len(self.classes_)
        own = np.repeat(np.arange(n_classes), self.n_support_)[places[coef.row]]
        rivals = np.add(*np.triu_indices(n_classes, 1))[coef.col] - own
        layout = np.zeros((n_classes - 1, len(places)))
        layout[rivals - (rivals > own), places[coef.row]] = coef.data
        return self._in_the_form_of_x(layout)

    @property
    def coef_(self) -> Matrix:
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef = self._in_the_form_of_x(self.expansion_.coef.T @ self.expansion_.vectors)
        (coef.data if is_sparse(coef) else coef).flags.writeable = False
        return coef

    def _in_the_form_of_x(self, values: Matrix) -> Matrix:
        return sparse.csr_matrix(values) if is_sparse(self.expansion_.vectors) else values

    @property
    def intercept_(self) -> Array:
        return self.expansion_.intercept

    @property
    def n_iter_(self) -> Array:
        return self.fitted_code_.columns.n_iter.astype(np.int32)

    @property
    def fit_status_(self) -> int:
        return int(not self.fitted_code_.columns.converged.all())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


def _positive_part(sample_weight: ArrayLike | None, classes: Array) -> Any:
    """Return the weights, with LIBSVM's reading of a negative one, and its errors."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(len(classes), 1.0 if sample_weight is None else sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != classes.shape:
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {len(classes)} rows.")
    weighted = classes[weights > 0]
    if not len(weighted):
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    if weighted.min() == weighted.max() and classes.any():
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class."
        )
    return weights.clip(0)
