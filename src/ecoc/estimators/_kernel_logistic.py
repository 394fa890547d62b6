"""Kernel logistic regression on a few landmarks, for many samples of classes that overlap."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.utils import Tags, check_scalar

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, ClassWeight, Matrix, Seed, as_dense
from ecoc._validation import seed_of
from ecoc.engine import class_factors, class_sample, stack_rows, widened
from ecoc.estimators._composite import Labelled, ProbabilityClassifier, record_inputs, training_rows
from ecoc.estimators._softmax import KernelSoftmax
from ecoc.estimators._softmax_regression import fit_softmax
from ecoc.estimators._updating import for_labels, in_the_form_of, united_labels
from ecoc.learners import check_positive, resolved_gamma
from ecoc.metric import METRIC_KERNELS
from ecoc.solver import Expansion, Kernel

#: However rare a class is, so many of its samples are landmarks; more if it comes in an update.
_LANDMARKS_PER_CLASS, _LANDMARKS_PER_NEW_CLASS = 2, 24


class KernelLogistic(ProbabilityClassifier):
    """Multinomial logistic regression on the kernel values to a random subset of the samples.

    The columns are those of one-vs-all, trained together on the log loss. Where classes overlap,
    most samples would be an SVM's support vectors; this model is then smaller, quicker and more
    accurate. It holds a kernel value for each sample and landmark while it fits, so put it inside
    a `LocalClassifier` for a large table.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The inverse strength of the penalty. "auto" estimates it from the training samples,
        taking them to be independent: copies or near copies make it too high.
    kernel : {"rbf", "exponential", "laplacian"}, default="rbf"
    gamma : float, "scale" or "auto", default="scale"
        As in `SVM`.
    n_landmarks : int, default=384
        The size of the subset. It also gets two samples of each class.
    class_weight : dict, "balanced" or None, default=None
    random_state : int, RandomState or None, default=None
        Seeds the subset. None is 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    C_ : float
    model_ : KernelSoftmax
        Its ``logits`` hold the landmarks as ``vectors``, with their ``coef`` and ``intercept``.
    class_totals_ : ndarray of shape (n_classes,)
        The weight of each class's samples so far.
    """

    model_: KernelSoftmax
    C_: float
    class_totals_: Array

    def __init__(
        self,
        *,
        C: float | str = "auto",
        kernel: str = "rbf",
        gamma: float | str = "scale",
        n_landmarks: int = 384,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Draw the landmarks, and fit their coefficients on all the samples."""
        penalty = self._checked_penalty()
        X, inputs = training_rows(X)
        data = Labelled(X, y, sample_weight, None)
        labels, classes = data.classes()
        totals = np.bincount(classes, data.weights).astype(float)
        factors = class_factors(self.class_weight, labels, totals)
        weights = data.weights_of(np.arange(len(classes))) * factors[classes]
        gamma = resolved_gamma(self.gamma, self.kernel, data.X, data.weights)
        landmarks = data.X[self._landmarks(classes, self.n_landmarks, _LANDMARKS_PER_CLASS)]
        priors = np.log(totals * factors + 1e-3 * weights.mean())
        start = _expansion(
            Kernel(self.kernel, gamma), landmarks, np.zeros((0, len(labels))), priors
        )
        targets = classes == np.arange(len(labels))[:, None]
        self._learn(start, data.X, targets, weights, priors[:, None], penalty)
        self.classes_, self.class_totals_ = labels, totals
        record_inputs(self, inputs)
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more samples, of which some become landmarks. `classes` is ignored.

        The old landmarks stand for the earlier samples: they share their weight, and have the
        model's own probabilities as targets.
        """
        if not hasattr(self, "model_"):
            return self.fit(X, y, sample_weight)
        data, old = Labelled(self._rows(X), y, sample_weight, None), self.model_.logits
        assert old.vectors is not None
        labels = united_labels(self.classes_, data.y)
        known, indices = np.searchsorted(labels, self.classes_), np.searchsorted(labels, data.y)
        totals = np.bincount(indices, data.weights, len(labels)).astype(float)
        totals[known] += self.class_totals_
        factors = class_factors(for_labels(self.class_weight, labels), labels, totals)

        n_old, batch = len(old.support), np.arange(len(indices))
        X = stack_rows([old.vectors, in_the_form_of(old.vectors, data.X)])
        old_weights = np.full(n_old, self.class_totals_ @ factors[known] / n_old)
        weights = np.append(old_weights, data.weights_of(batch) * factors[indices])
        logits, targets = old.evaluate(X), np.zeros((len(labels), len(weights)))
        targets[known, :n_old] = softmax(logits[:n_old], axis=1).T
        targets[indices, n_old + batch] = 1

        # A new class starts at about its share of the probability, everywhere.
        intercept = logsumexp(logits, axis=1).mean() + np.log(totals / totals.sum())
        intercept[known] = old.intercept
        coef = np.zeros((n_old, len(labels)))
        coef[:, known] = as_dense(old.coef)
        offsets = np.tile(intercept[:, None], len(weights))
        offsets[known] = logits.T

        share = 1 - self.class_totals_.sum() / totals.sum()
        added = n_old + self._added_landmarks(indices, ~np.isin(indices, known), share)
        start = _expansion(old.kernel, X[np.append(np.arange(n_old), added)], coef, intercept)
        # Estimated from a correction, which is small, the penalty would come out far too high.
        self._learn(start, X, targets, weights, offsets, self._checked_penalty() or 1 / self.C_)
        self.classes_, self.class_totals_ = labels, totals
        return self

    def add_features(self, like: Array) -> Self:
        """Append a feature that was 0 so far for each entry of `like`."""
        self.model_ = KernelSoftmax(logits=widened(self.model_.logits, len(like)))
        record_inputs(self, {"n_features_in_": self.n_features_in_ + len(like)})
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each sample's class probabilities."""
        X = self._rows(X)
        return self.model_.predict_proba(X)

    def _checked_penalty(self) -> float | None:
        check_scalar(self.n_landmarks, "n_landmarks", Integral, min_val=1)
        if self.kernel not in METRIC_KERNELS:
            raise ValueError(f"kernel must be one of {METRIC_KERNELS}; got {self.kernel!r}.")
        if self.C == "auto":
            return None
        check_positive(self.C, "C")
        return 1 / float(self.C)

    def _landmarks(self, classes: Array, n_any: int, n_per_class: int) -> Array:
        """Draw `n_any` samples, and then more until every class has `n_per_class`."""
        seed = seed_of(self.random_state)  # One seed gives both draws one order.
        anyone = np.random.default_rng(seed).permutation(len(classes))[:n_any]
        return np.union1d(anyone, class_sample(classes, n_per_class, np.random.default_rng(seed)))

    def _added_landmarks(self, classes: Array, is_of_new_class: Array, share: float) -> Array:
        """Draw from a batch that has this share of all the weight so far."""
        chosen = self._landmarks(classes, n_any=round(share * self.n_landmarks), n_per_class=0)
        if not len(new := np.flatnonzero(is_of_new_class)):
            return chosen
        more = self._landmarks(classes[new], n_any=0, n_per_class=_LANDMARKS_PER_NEW_CLASS)
        return np.union1d(chosen, new[more])

    def _learn(
        self,
        start: Expansion,
        X: Matrix,
        targets: Array,
        weights: Array,
        offsets: Array,
        penalty: float | None,
    ) -> None:
        """Add to the logits of `start`, whose values on X are `offsets`."""
        assert start.vectors is not None
        with single_threaded_blas():
            K, gram = (
                replace(start, use_float32=True).kernel_values(X),
                start.kernel_values(start.vectors),
            )
            found = fit_softmax(K, gram, targets, weights, offsets, penalty)
        coef, intercept = start.coef + found.coef, start.intercept + found.intercept
        logits = replace(start, coef=sparse.csc_array(coef), intercept=intercept)
        self.model_, self.C_ = KernelSoftmax(logits=logits), 1 / found.penalty

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _expansion(kernel: Kernel, landmarks: Matrix, coef: Array, intercept: Array) -> Expansion:
    """`coef` is for the first landmarks. Those of close ones nearly cancel, which needs float64."""
    n_landmarks = landmarks.shape[0]
    return Expansion(
        kernel=kernel,
        vectors=landmarks,
        support=np.arange(n_landmarks),
        coef=sparse.csc_array(np.pad(coef, [(0, n_landmarks - len(coef)), (0, 0)])),
        intercept=intercept,
        use_float32=False,
    )
