"""The classifier: design a code, fit its columns, decode their scores."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ecoc._typing import Array, ClassWeight, Jobs, Matrix, Progress, Seed
from ecoc.codes import CodeLike, Design
from ecoc.decoding import DecoderLike, get_decoder
from ecoc.engine import (
    CV,
    Calibration,
    Code,
    FittedCode,
    Task,
    checked_labels,
    estimators_of,
    fit_decoding,
    make_task,
    map_chunks,
    with_class_weights,
)
from ecoc.estimators._adding import extend_columns
from ecoc.estimators._base import CodeEstimator
from ecoc.estimators._paths import designed
from ecoc.learners import LearnerLike, as_learner
from ecoc.learners.base import ColumnModel


def _has_probabilities(classifier: "ECOCClassifier") -> bool:
    if "fitted_code_" in vars(classifier):
        calibrated = classifier.fitted_code_.calibration is not None
    else:
        calibrated = classifier.calibration_cv is not None
    if calibrated or as_learner(classifier.estimator).gives_probabilities:
        return True
    raise AttributeError(
        "predict_proba needs a learner that gives probabilities, or a fit with calibration_cv=5."
    )


class ECOCClassifier(CodeEstimator):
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

    _splitter_option = "calibration_cv"

    def __init__(
        self,
        estimator: LearnerLike | None = None,
        *,
        code: CodeLike = "hecoc",
        decoder: DecoderLike = "likelihood",
        calibration_cv: CV | None = None,
        class_weight: ClassWeight = None,
        n_jobs: Jobs = "auto",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.calibration_cv = calibration_cv
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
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
        if code is None:
            design, code = designed(task, self.code)
        columns = task.fit(code) if columns is None else columns
        self.fitted_code_ = fit_decoding(task, code, columns, self.decoder, self.calibration_cv)
        self.code_: Any = design
        self.n_samples_fit_ = len(task.y)
        self._record_input(task)
        return self

    def add_classes(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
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
        self._rows(X)
        task, design = self.make_task(X, y, sample_weight), copy.copy(self.code_)
        return self.fit_task(task, design, *extend_columns(task, design, self.fitted_code_))

    def predict(self, X: Any) -> Array:
        """Return the label of each sample."""
        samples = self._rows(X)
        return np.asarray(self.classes_[self.fitted_code_.predict(samples, self.n_jobs)])

    def decision_function(self, X: Any) -> Array:
        """Return minus each class's loss; for two classes, one value that favours the second."""
        samples = self._rows(X)
        losses = self.fitted_code_.predict_losses(samples, self.n_jobs)
        if len(self.classes_) == 2:
            return np.asarray(losses[:, 0] - losses[:, 1])
        return np.asarray(np.negative(losses, out=losses))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability. The largest is that of the class `predict` gives."""
        samples = self._rows(X)
        return self.fitted_code_.predict_proba(samples, self.n_jobs)

    def column_scores(self, X: Any) -> Array:
        """Return scores of shape (n_samples, n_columns); positive means a column's +1 side."""
        rows = self._rows(X)
        return self.model_.scores(rows, self.n_jobs)

    def predict_from_scores(self, scores: Any) -> Array:
        """Return the labels that `predict` gives to rows with these `column_scores`."""
        check_is_fitted(self, "classes_")
        scores = check_array(scores, dtype=np.float64, input_name="scores")
        n_columns = self.code_book_.shape[1]
        if scores.shape[1] != n_columns:
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        classes = map_chunks(self.fitted_code_.classify, scores, self.code_book_, self.n_jobs)
        return np.asarray(self.classes_[classes])

    def with_calibration(self, calibration: Calibration | None) -> Self:
        """Return a copy with this calibration, such as `ecoc.engine.calibrate_losses` gives."""
        check_is_fitted(self, "classes_")
        twin = copy.copy(self)
        twin.fitted_code_ = self.fitted_code_.with_calibration(calibration)
        return twin

    def with_decoder(self, decoder: DecoderLike, X: Any = None, y: Any = None) -> Self:
        """Return a copy that decodes the same fitted columns in another way.

        Parameters
        ----------
        decoder : str or callable
        X, y : labelled rows, default=None
            Only for decoders that learn: the training rows, or other rows of the same classes.
        """
        check_is_fitted(self, "classes_")
        fitted = self.fitted_code_.with_decoder(decoder)
        if fitted.decoder.learns_from is not None:
            if X is None or y is None:
                raise ValueError(
                    f"The decoder {decoder!r} learns from labelled rows. "
                    "Call with_decoder(decoder, X, y)."
                )
            fitted = self._with_fitted_decoder(fitted, self._rows(X), y)
        twin = copy.copy(self)
        twin.decoder, twin.fitted_code_ = decoder, fitted
        return twin

    def _with_fitted_decoder(self, fitted: FittedCode, X: Matrix, y: Any) -> FittedCode:
        y = checked_labels(y, X.shape[0])
        if len(strays := y[~np.isin(y, self.classes_)]):
            raise ValueError(f"y holds {strays.tolist()[0]!r}, which is not one of classes_.")
        classes = np.searchsorted(self.classes_, y)
        like_training = len(y) == self.n_samples_fit_ and np.isin(self.classes_, y).all()
        if fitted.decoder.learns_from == "training" or not like_training:
            scores = fitted.columns.scores(X, self.n_jobs)
            weights = with_class_weights(None, self.class_weight, self.classes_, classes)
            codewords = fitted.likeliest_codewords(scores, classes)
            return fitted.with_fitted_decoder(scores, codewords, weights)
        # On the training samples, the columns' own scores are too good to learn from.
        task = make_task(
            X,
            y,
            self.estimator,
            class_weight=self.class_weight,
            seed=self._seed(),
            n_jobs=self.n_jobs,
        )
        code = fitted.code_for(X, classes, self.n_jobs)
        return replace(
            fitted, decoder=fit_decoding(task, code, fitted.columns, fitted.decoder).decoder
        )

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
