"""The classifier: design a code, fit its columns, decode their scores."""

import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ecoc._typing import Array, ClassWeight, Jobs, MatrixLike, Progress, Seed
from ecoc._validation import seed_of
from ecoc.codes import CodeLike, Design, get_design
from ecoc.decoding import DecoderLike, get_decoder
from ecoc.engine import (
    CV,
    Calibration,
    Code,
    FittedCode,
    RetainedSamples,
    Task,
    as_linear,
    estimators_of,
    fit_decoding,
    kernel_parts,
    make_task,
    map_chunks,
    widened,
)
from ecoc.estimators._adding import extend_columns
from ecoc.estimators._base import CodeMetaEstimator, offered_if
from ecoc.estimators._decoder_fitting import with_fitted_decoder
from ecoc.estimators._paths import designed
from ecoc.estimators._updating import for_labels, retains_samples, updated
from ecoc.learners import (
    ColumnModel,
    LearnerLike,
    LinearColumns,
    as_learner,
)


def _has_probabilities(classifier: "ECOCClassifier") -> bool:
    if "fitted_code_" in vars(classifier):
        calibrated = classifier.fitted_code_.calibration is not None
    else:
        calibrated = classifier.calibration_cv is not None
    if calibrated or as_learner(classifier.estimator).gives_probabilities:
        return True
    raise AttributeError(
        "This classifier has no predict_proba, as its learner gives margins and no probabilities. "
        "Fit it with calibration_cv=5."
    )


def _can_update(classifier: "ECOCClassifier") -> None:
    if not retains_samples(classifier.estimator):
        raise AttributeError(
            "partial_fit needs SVM, Logistic or StructuredSVM as the learner, and no precomputed "
            "kernel. With any other, call add_classes or fit on the old and new rows together."
        )


class ECOCClassifier(CodeMetaEstimator):
    """Multiclass classification by an error-correcting output code.

    A code book gives each class a row of -1, 0 and +1. One binary learner is fitted per column,
    and a decoder answers with the class whose row suits the columns' scores best.

    Parameters
    ----------
    estimator : classifier, default=None
        ``SVM()``, ``Logistic()`` or any scikit-learn classifier. None is ``SVM()``.
    code : str, design, array-like, DataFrame or callable, default="hecoc"
        A name, a design such as ``HECOC(nu=0.2)``, a matrix whose rows follow the sorted labels,
        a DataFrame indexed by class, or a function ``(X, y) -> matrix``.
    decoder : str or callable, default="likelihood"
        A name, or a function ``(code_book, scores) -> losses``.
    calibration_cv : int, splitter or iterable of splits, default=None
        Calibrate probabilities on out-of-fold scores. A number means shuffled, stratified folds.
    class_weight : dict or "balanced", default=None
        Keyed by label. It multiplies ``sample_weight``.
    max_retained : int, default=2000
        About how many training samples to keep for `partial_fit`, besides the support vectors.
    n_jobs : int, None or "auto", default="auto"
        "auto" uses the available cores; None and integers mean what they do in joblib.
    random_state : int, RandomState or None, default=None
        Seeds the folds, and any design or learner without a seed of its own. None is 0.
    verbose : bool, default=False
        Print progress to standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of the rows of non-zero weight.
    code_book_ : ndarray of shape (n_rows, n_columns)
        Entries -1, 0 and +1, as int8. One row per class, unless the code has subclasses.
    row_classes_ : ndarray of shape (n_rows,)
        The label of each row of the code book.
    code_ : design
        The fitted design.
    fitted_code_ : FittedCode
        All that prediction needs, as plain data.
    retained_ : RetainedSamples or None
        What `partial_fit` needs besides: a bounded subsample of the training samples.
    coef_, intercept_ : ndarray of shape (n_columns, n_features) and (n_columns,)
        Only with a linear learner.
    model_ : ColumnModel
        The fitted columns; ``model_.converged`` has a flag for each.
    column_accuracy_ : ndarray of shape (n_columns,)
        With ``calibration_cv``, each column's out-of-fold accuracy; NaN if no row applied.
    estimators_ : list of classifiers
        For a scikit-learn learner, its fitted clone for each column; class 1 is the +1 side.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    fitted_code_: FittedCode
    retained_: RetainedSamples | None
    code_: Any
    n_samples_fit_: int

    _splitter_option = "calibration_cv"

    __metadata_request__partial_fit: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        estimator: LearnerLike | None = None,
        *,
        code: CodeLike = "hecoc",
        decoder: DecoderLike = "likelihood",
        calibration_cv: CV | None = None,
        class_weight: ClassWeight = None,
        max_retained: int = 2000,
        n_jobs: Jobs = "auto",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.calibration_cv = calibration_cv
        self.class_weight = class_weight
        self.max_retained = max_retained
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set options. One of a named code's, such as ``code__n_trees``, creates its design."""
        if any(name.startswith("code__") for name in params):
            params["code"] = get_design(params.get("code", self.code))
        return super().set_params(**params)

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress | None = None,
        **params: Any,
    ) -> Self:
        """Design the code and fit its columns.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of zero is the same as leaving the row out.
        progress : callable, default=None
            Called with (what is being done, steps finished, steps in all).
        **params
            With metadata routing on, metadata for the learner's fit or the splitter.
        """
        return self.fit_task(self.make_task(X, y, sample_weight, progress=progress, **params))

    def fit_task(
        self,
        task: Task,
        design: Design | None = None,
        code: Code | None = None,
        columns: ColumnModel | None = None,
    ) -> Self:
        """Fit on a task from `make_task`, whose kernel cache other fits may share.

        A fitted `design` with its `code`, and that code's fitted `columns`, are used if given.
        """
        get_decoder(self.decoder)
        if not (isinstance(self.max_retained, Integral) and self.max_retained >= 0):
            raise ValueError(
                f"max_retained must be an integer from 0 up; got {self.max_retained!r}."
            )
        if code is None:
            design, code = designed(task, self.code)
        columns = task.fit(code) if columns is None else columns
        fitted = fit_decoding(task, code, columns, self.decoder, self.calibration_cv)
        retained, n_samples = None, len(task.y)
        if (
            design is not None
            and retains_samples(self.estimator)
            and (self.max_retained or kernel_parts(columns))
        ):
            retained = RetainedSamples.of_fit(task, fitted, self.max_retained)
        self.code_ = design
        self.fitted_code_, self.retained_, self.n_samples_fit_ = fitted, retained, n_samples
        self._record_input(task)
        return self

    @offered_if(_can_update)
    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more samples, which may be of new classes, without the earlier ones.

        The first call is `fit`. Later ones keep the code and the kernel, and train on the batch
        together with `retained_`; if gamma was set to another number, they refit every column.
        After an error or Ctrl-C the classifier is unchanged.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like, default=None
            Never needed. If given, a label outside it is refused. `classes_` holds those seen.
        sample_weight : array-like of shape (n_samples,), default=None
        """
        if classes is not None and (
            strays := set(np.ravel(y).tolist()) - set(np.ravel(classes).tolist())
        ):
            raise ValueError(f"y holds {min(strays, key=repr)!r}, which is not among classes.")
        if "classes_" not in vars(self):
            first = copy.copy(self)
            if classes is not None:  # Without them, a spare key is more likely a mistake.
                first.class_weight = for_labels(self.class_weight, np.unique(y))
            return self.fit_task(first.make_task(X, y, sample_weight))
        batch = make_task(
            self._samples(X),
            y,
            self.estimator,
            sample_weight=sample_weight,
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
            feature_names=getattr(self, "feature_names_in_", None),
            least_classes=1,
        )
        design = copy.copy(self.code_)
        self.classes_, self.fitted_code_, self.retained_ = updated(self, design, batch)
        self.code_ = design
        self.n_samples_fit_ += len(batch.y)
        return self

    @offered_if(_can_update)
    def add_features(self, like: ArrayLike) -> Self:
        """Append features that were zero in all samples so far, such as a new category's.

        `like` names, for each, the position of a present feature that it resembles. Scores are
        as before where the new features are zero; `partial_fit` then learns what they mean.
        """
        self._check_fitted()
        like, fitted = np.asarray(like, dtype=np.intp), self.fitted_code_
        masks = fitted.feature_masks
        masks = None if masks is None else np.hstack([masks, masks[:, like]])
        self.fitted_code_ = replace(
            fitted, columns=widened(fitted.columns, len(like)), feature_masks=masks
        )
        if (retained := getattr(self, "retained_", None)) is not None:
            self.retained_ = replace(retained, others=widened(retained.others, len(like)))
        self.n_features_in_ += len(like)
        self.__dict__.pop("feature_names_in_", None)
        return self

    def add_classes(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Extend the code to new classes, and fit only the columns that they take part in.

        The old columns keep their places, and those that leave the new classes out score as
        before. A calibration, or a decoder that learns, is fitted again.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            Rows of every known class and of the new ones.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        """
        if self.__sklearn_tags__().input_tags.pairwise:
            raise ValueError("Columns fitted on one precomputed kernel suit no other. Call fit.")
        self._samples(X)
        task, design = self.make_task(X, y, sample_weight), copy.copy(self.code_)
        return self.fit_task(task, design, *extend_columns(task, design, self.fitted_code_))

    def predict(self, X: MatrixLike) -> Array:
        """Return the label of each sample."""
        samples = self._samples(X)
        return np.asarray(self.classes_[self.fitted_code_.predict(samples, self.n_jobs)])

    def decision_function(self, X: MatrixLike) -> Array:
        """Return minus each class's loss; for two classes, one value that favours the second."""
        samples = self._samples(X)
        losses = self.fitted_code_.predict_losses(samples, self.n_jobs)
        if len(self.classes_) == 2:
            return np.asarray(losses[:, 0] - losses[:, 1])
        return np.asarray(np.negative(losses, out=losses))

    @offered_if(_has_probabilities)
    def predict_proba(self, X: MatrixLike) -> Array:
        """Return each class's probability. The largest is that of the class `predict` gives."""
        samples = self._samples(X)
        return self.fitted_code_.predict_proba(samples, self.n_jobs)

    def column_scores(self, X: MatrixLike) -> Array:
        """Return scores of shape (n_samples, n_columns); positive means a column's +1 side."""
        rows = self._samples(X)
        return self.model_.scores(rows, self.n_jobs)

    def predict_from_scores(self, scores: ArrayLike) -> Array:
        """Return the labels that `predict` gives to rows with these `column_scores`."""
        self._check_fitted()
        values = check_array(scores, dtype=np.float64, input_name="scores")
        n_columns = self.code_book_.shape[1]
        if values.shape[1] != n_columns:
            raise ValueError(f"scores has {values.shape[1]} columns; the code has {n_columns}.")
        classes = map_chunks(self.fitted_code_.classify, values, self.code_book_, self.n_jobs)
        return np.asarray(self.classes_[classes])

    def with_calibration(self, calibration: Calibration | None) -> Self:
        """Return a copy with this calibration, such as `ecoc.engine.calibrate_losses` gives."""
        self._check_fitted()
        twin = copy.copy(self)
        twin.fitted_code_ = self.fitted_code_.with_calibration(calibration)
        return twin

    def with_decoder(
        self, decoder: DecoderLike, X: MatrixLike | None = None, y: ArrayLike | None = None
    ) -> Self:
        """Return a copy that decodes the same fitted columns in another way.

        Parameters
        ----------
        decoder : str or callable
        X, y : labelled rows, default=None
            Only for decoders that learn: the training rows, or other rows of the same classes.
        """
        self._check_fitted()
        fitted = self.fitted_code_.with_decoder(decoder)
        if fitted.decoder.learns_from is not None:
            if X is None or y is None:
                raise ValueError(
                    f"The decoder {decoder!r} learns from labelled rows. "
                    "Call with_decoder(decoder, X, y)."
                )
            fitted = with_fitted_decoder(self, fitted, self._samples(X), y)
        twin = copy.copy(self)
        twin.decoder, twin.fitted_code_ = decoder, fitted
        return twin

    @property
    def code_book_(self) -> Array:
        return self.fitted_code_.code_book

    @property
    def row_classes_(self) -> Array:
        return np.asarray(self.classes_[self.fitted_code_.codeword_classes])

    @property
    def model_(self) -> ColumnModel:
        return self.fitted_code_.columns

    @property
    def coef_(self) -> Array:
        return self._linear_columns().coef.T

    @property
    def intercept_(self) -> Array:
        return self._linear_columns().intercept

    def _linear_columns(self) -> LinearColumns:
        if linear := as_linear(self.model_, self.n_features_in_):
            return linear
        raise AttributeError("coef_ and intercept_ need a linear learner, such as Logistic().")

    @property
    def feature_masks_(self) -> Array | None:
        return self.fitted_code_.feature_masks

    @property
    def column_accuracy_(self) -> Array:
        calibration = self.fitted_code_.calibration
        if calibration is None or calibration.column_accuracy is None:
            raise AttributeError("column_accuracy_ needs a fit with calibration_cv set.")
        return calibration.column_accuracy

    @property
    def estimators_(self) -> list[Any]:
        if estimators := estimators_of(self.model_):
            return estimators
        raise AttributeError(
            "A built-in learner fits all columns as one model, so there is no estimators_. "
            "Use column_scores(X) or model_."
        )
