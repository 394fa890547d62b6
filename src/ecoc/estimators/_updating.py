"""Learning from a new batch of samples, given only what the last fit retained."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy import sparse

from ecoc._typing import Array, ClassWeight, Matrix, is_sparse
from ecoc.codes import Design
from ecoc.engine import (
    Code,
    FittedCode,
    RetainedSamples,
    Task,
    as_linear,
    class_factors,
    fit_decoding,
    inside_margins,
    join,
    kernel_parts,
    new_draws,
    stack_rows,
)
from ecoc.estimators._adding import extended_code
from ecoc.learners import SVM, BinaryLearner, ColumnModel, KernelColumns, LearnerLike

if TYPE_CHECKING:
    from ecoc.estimators._classifier import ECOCClassifier


def retains_samples(learner: LearnerLike | None) -> bool:
    is_precomputed = getattr(learner, "kernel", None) == "precomputed"
    return learner is None or (isinstance(learner, BinaryLearner) and not is_precomputed)


def updated(
    classifier: "ECOCClassifier", design: Design, batch: Task
) -> tuple[Array, FittedCode, RetainedSamples]:
    """Return the labels, fitted code and retained samples after a batch. `design` may change."""
    old, n_seen, cv = classifier.fitted_code_, classifier.n_samples_fit_, classifier.calibration_cv
    retained = retained_by(classifier)
    update = Update.of(batch, old, classifier.classes_, retained, n_seen, classifier.class_weight)
    task, (code, columns) = update.task, update.refit(design, old)
    # Other folds than random ones, such as by group, cannot be drawn from what is retained.
    recalibrates = isinstance(cv, Integral) and (
        old.calibration is None or old.calibration.slopes is not None
    )
    cv = cv if recalibrates and classifier.max_retained else None
    typical = update.samples.subsample(n_seen + len(batch.y), classifier.max_retained)
    weights = update.weights_within(typical)
    fitted = fit_decoding(task, code, columns, classifier.decoder, cv, weights)
    if old.calibration is not None and cv is None:
        fitted = fitted.with_calibration(old.calibration.extended(code.n_columns))
    return task.labels, fitted, update.samples.reduced(fitted, typical, classifier.n_jobs)


def retained_by(classifier: "ECOCClassifier") -> RetainedSamples:
    """Return the retained samples or, if a saved model has none, what its support vectors tell."""
    if (retained := getattr(classifier, "retained_", None)) is not None:
        return retained
    if not isinstance(classifier.model_, KernelColumns):
        raise ValueError(
            "This model keeps neither training rows nor one set of support vectors, so it "
            "cannot be updated. Fit it again on the old and new rows together."
        )
    labels, C = classifier.classes_, getattr(classifier.estimator, "C", 1.0)
    factors = class_factors(
        for_labels(classifier.class_weight, labels), labels, np.ones(len(labels))
    )
    return RetainedSamples.recovered(classifier.fitted_code_, C, factors, classifier.n_samples_fit_)


@dataclass(frozen=True, eq=False, kw_only=True)
class Update:
    """The retained samples followed by a batch's, as one task."""

    task: Task
    n_retained: int
    #: The same samples, of which `RetainedSamples.reduced` will keep some.
    samples: RetainedSamples
    #: Per class: the weight of the samples that were seen but not retained.
    forgotten: Array

    @classmethod
    def of(
        cls,
        batch: Task,
        fitted: FittedCode,
        labels: Array,
        retained: RetainedSamples,
        n_seen: int,
        class_weight: ClassWeight,
    ) -> "Update":
        all_labels = united_labels(labels, batch.labels)
        old, new = (np.searchsorted(all_labels, own) for own in (labels, batch.labels))
        y = np.concatenate([old[retained.classes], new[batch.y]])
        weights = np.concatenate([retained.weights, batch.weights_of(np.arange(len(batch.y)))])
        n_retained, seen = len(retained.classes), np.zeros(len(all_labels))
        seen[old] = retained.class_totals
        kept = np.bincount(y[:n_retained], retained.weights, len(seen))
        totals = seen + np.bincount(y[n_retained:], weights[n_retained:], len(seen))
        factors = class_factors(for_labels(class_weight, all_labels), all_labels, totals)
        if not factors.all():
            raise ValueError(
                "class_weight gives a class no weight. partial_fit cannot leave a class out: "
                "drop its rows, or call fit."
            )
        counts, learner = np.concatenate([retained.counts, np.ones(len(batch.y))]), batch.learner
        parts, is_linear = (
            kernel_parts(fitted.columns),
            getattr(learner, "kernel", "linear") == "linear",
        )
        if not (isinstance(learner, SVM) if parts else is_linear):
            raise ValueError(
                "estimator is not of the kind that this model was fitted with. Call fit."
            )
        if parts:
            learner = _with_kernel(learner, parts[0], keep_gamma=fitted.feature_masks is None)
        X = retained.features(fitted)
        task = replace(
            batch,
            X=stack_rows([X, in_the_form_of(X, batch.X)]),
            y=y,
            labels=all_labels,
            weights=weights * counts * factors[y],
            sample_weights=weights,
            learner=learner,
            kept=None,
            groups=None,
        )
        draws = np.concatenate([retained.draws, new_draws(task.seed, n_seen, len(batch.y))])
        return cls(
            task=task,
            n_retained=n_retained,
            samples=RetainedSamples(
                others=task.X,
                classes=y,
                weights=weights,
                counts=counts,
                draws=draws,
                class_totals=totals,
            ),
            forgotten=np.maximum(seen - kept, 0),
        )

    def refit(self, design: Design, fitted: FittedCode) -> tuple[Code, ColumnModel]:
        """Extend the design, in place, to any new classes, and fit the columns that must change."""
        task, old = self.task, fitted.columns
        is_new_class = ~np.isin(task.labels, design.classes_)
        if is_new_class.any():
            code, regrouped = extended_code(task, design, fitted)
        else:
            code, regrouped = fitted.code_for(task.X, task.y), np.zeros(old.n_columns, bool)
        changed = regrouped | any(_has_other_gamma(task.learner, one) for one in kernel_parts(old))
        changed[: old.n_columns] |= self._disturbed(fitted, code, is_new_class)
        fresh, kept = np.flatnonzero(changed), np.flatnonzero(~changed)
        if isinstance(old, KernelColumns):  # Its support vectors are the task's first samples.
            support = np.arange(len(old.expansion.support))
            old = replace(old, expansion=replace(old.expansion, support=support))
        if not len(fresh):
            return code, old
        if isinstance(old, KernelColumns) and len(code.matrix) == task.n_classes:
            start = _feasible_start(task, old, code.n_columns)[:, fresh]
            refitted = task.fit_from(code.take(fresh), start)
        else:
            refitted = task.fit(code.take(fresh))
        if not len(kept):
            columns = refitted
        else:
            plain = isinstance(old, KernelColumns)
            columns = join([refitted, old.take(kept)], [fresh, kept], same_samples=plain)
        if kernel_parts(old):
            return code, columns
        return code, self._corrected(old, columns, code, changed & ~regrouped)

    def weights_within(self, subsample: Array) -> Array | None:
        """Return the weights with which a fair subsample describes the data, and 0 elsewhere."""
        if not len(subsample):
            return None
        weights = np.zeros(len(self.task.y))
        weights[subsample] = self.task.weights_of(subsample) / self.samples.counts[subsample]
        return weights

    def _disturbed(self, fitted: FittedCode, code: Code, is_new_class: Array) -> Array:
        """Mark the old columns whose solution the batch's samples of known classes would move."""
        task, n_columns = self.task, fitted.columns.n_columns
        batch = self.n_retained + np.flatnonzero(~is_new_class[task.y[self.n_retained :]])
        codewords = code.sample_codewords[batch]
        if not kernel_parts(fitted.columns):
            return np.asarray(code.matrix[np.unique(codewords), :n_columns].any(axis=0))
        # A sample outside the margin already meets an SVM's optimality conditions.
        book = code.matrix[:, :n_columns]
        return inside_margins(fitted.columns, book, task.X[batch], codewords, task.n_jobs, 1.0)[1]

    def _corrected(
        self, old: ColumnModel, new: ColumnModel, code: Code, same: Array
    ) -> ColumnModel:
        """Give back to refitted linear columns what only the forgotten samples had taught them.

        There are two estimates. One mixes the old and the new weights in proportion to what each
        has seen. The other adds to the old weights the change that the batch makes to a fit of the
        subsample. The first moves too far towards the subsample and the second away from it, so
        their mean is used. `same` marks the columns that oppose the same classes as before.
        """
        columns = np.flatnonzero(same)
        forgotten, totals = (
            weights[code.codeword_classes] @ (code.matrix[:, columns] != 0)
            for weights in (self.forgotten, self.samples.class_totals)
        )
        if not (forgotten > 1e-9 * totals).any():
            return new
        of_subsample = self.task.fit(
            code.take(np.arange(old.n_columns)), np.arange(self.n_retained)
        )
        linear: list[Any] = [as_linear(m, self.task.X.shape[1]) for m in (old, of_subsample, new)]
        before, baseline, after = (np.vstack([model.coef, model.intercept]) for model in linear)
        before, baseline, refitted = before[:, columns], baseline[:, columns], after[:, columns]
        after[:, columns] += (forgotten / totals * (before - refitted) + before - baseline) / 2
        return cast(ColumnModel, replace(linear[2], coef=after[:-1], intercept=after[-1]))


def for_labels(class_weight: ClassWeight, labels: Array) -> ClassWeight:
    """Leave out the weights of classes that have not arrived yet."""
    if not isinstance(class_weight, Mapping):
        return class_weight
    return {label: class_weight[label] for label in labels.tolist() if label in class_weight}


def united_labels(labels: Array, others: Array) -> Array:
    if isinstance(labels[0], str) != isinstance(others[0], str):
        raise ValueError(
            f"y holds labels such as {others.tolist()[0]!r}, but the known ones are like "
            f"{labels.tolist()[0]!r}. Make them all text, or all numbers."
        )
    new = others[~np.isin(others, labels)]
    return np.union1d(labels, new) if len(new) else labels


def in_the_form_of(known: Matrix, X: Matrix) -> Matrix:
    return X.toarray() if is_sparse(X) and not is_sparse(known) else X


def _has_other_gamma(learner: Any, columns: KernelColumns) -> bool:
    """Whether gamma was set to another number since the columns were fitted."""
    gamma = getattr(learner, "gamma", None)
    return isinstance(gamma, float | int) and not np.isclose(
        gamma, columns.expansion.kernel.gamma, atol=0
    )


def _with_kernel(learner: Any, columns: KernelColumns, *, keep_gamma: bool) -> Any:
    """Old and new columns share kernel values, so gamma="scale" is not worked out again."""
    kernel, learner = columns.expansion.kernel, copy.copy(learner)
    learner.kernel, learner.degree, learner.coef0 = kernel.name, kernel.degree, kernel.coef0
    if keep_gamma and not _has_other_gamma(learner, columns):
        learner.gamma = kernel.gamma
    return learner


def _feasible_start(task: Task, old: KernelColumns, n_columns: int) -> sparse.csc_array:
    """Return the old coefficients, a column's all scaled down if C or a weight has fallen."""
    coef = sparse.coo_array(old.expansion.coef)
    learner: Any = task.learner
    bounds = learner.C * task.weights_of(coef.row)
    excess = np.ones(n_columns)
    np.maximum.at(excess, coef.col, np.abs(coef.data) / bounds)
    values = (coef.data / excess[coef.col]).clip(-bounds, bounds)
    return sparse.csc_array((values, (coef.row, coef.col)), shape=(len(task.y), n_columns))
