"""The classifier: design a code, fit its columns, decode their scores."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.codes import get_design
from ecoc.decoding import get_decoder
from ecoc.engine import Code, Readout, Task, make_task
from ecoc.engine.chunks import read_scores, read_tiles
from ecoc.engine.columns import estimators_of
from ecoc.engine.inputs import checked_labels, row_weights
from ecoc.engine.pruning import TreeSearch
from ecoc.engine.teaching import fit_readout
from ecoc.estimators.adding import extend_columns
from ecoc.estimators.base import CodeEstimator
from ecoc.learners.base import ColumnModel
from ecoc.learners.foreign import as_learner


def _has_probabilities(classifier: "ECOCClassifier") -> bool:
    if "readout_" in vars(classifier):
        calibrated = classifier.readout_.calibration is not None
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
        estimator: Any = None,
        *,
        code: Any = "hecoc",
        decoder: Any = "likelihood",
        calibration_cv: Any = None,
        class_weight: Any = None,
        n_jobs: Jobs = "auto",
        random_state: Any = None,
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
        self._fit(X, y, sample_weight, progress, **params)
        return self

    def _fit(
        self, X: Any, y: Any, sample_weight: Any = None, progress: Any = None, **params: Any
    ) -> tuple[Task, Code]:
        get_decoder(self.decoder)
        design = get_design(self.code)
        with self._all_or_nothing():
            task = self._task(X, y, sample_weight, progress, params)
            code = design.fit_task(task)
            code.check(task.labels)
            self._adopt(task, design, code, task.fit(code))
        return task, code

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
        design, fitted = copy.copy(self.code_), (self.model_, self.readout_, self.feature_masks_)
        with self._all_or_nothing():
            task = self._task(X, y, sample_weight, None, {})
            return self._adopt(task, design, *extend_columns(task, design, *fitted))

    def _adopt(self, task: Task, design: Any, code: Code, model: ColumnModel) -> Self:
        """Fit whatever decodes these columns, and make them this classifier's."""
        self.readout_ = fit_readout(task, code, model, self.decoder, self.calibration_cv)
        self.classes_ = task.labels
        self.code_ = design
        self.code_book_ = code.matrix
        self.row_classes_ = task.labels[code.row_classes]
        self.feature_masks_ = code.feature_masks
        self.model_ = model
        self.n_samples_fit_ = len(task.y)
        return self

    def predict(self, X: Any) -> Array:
        """Return the label of each row."""
        rows = self._rows(X)
        if search := TreeSearch.if_quicker(self.model_, self.readout_, rows.shape[0]):
            classes = search.classify(rows, self.n_jobs)
        else:
            classes = self._read(rows, Readout.classify)
        return np.asarray(self.classes_[classes])

    def decision_function(self, X: Any) -> Array:
        """Return minus each class's loss; for two classes, one value that favours the second."""
        losses = self._read(self._rows(X), Readout.losses)
        if len(self.classes_) == 2:
            return np.asarray(losses[:, 0] - losses[:, 1])
        return np.asarray(np.negative(losses, out=losses))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability. The largest is that of the class `predict` gives."""
        return self._read(self._rows(X), Readout.probabilities)

    def column_scores(self, X: Any) -> Array:
        """Return scores of shape (n_samples, n_columns); positive means a column's +1 side."""
        rows = self._rows(X)
        return self.model_.scores(rows, self.n_jobs)

    def predict_from_scores(self, scores: Any) -> Array:
        """Return the labels that `predict` gives to rows with these `column_scores`."""
        check_is_fitted(self, "classes_")
        scores = check_array(scores, dtype=np.float64, input_name="scores")
        n_rows, n_columns = self.code_book_.shape
        if scores.shape[1] != n_columns:
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        classes = read_tiles(scores, self.readout_.classify, n_rows, self.n_jobs)
        return np.asarray(self.classes_[classes])

    def _read(self, rows: Matrix, read: Callable[[Readout, Array], Array]) -> Array:
        n_rows = len(self.code_book_)
        return read_scores(self.model_, rows, partial(read, self.readout_), n_rows, self.n_jobs)

    def with_decoder(self, decoder: Any, X: Any = None, y: Any = None) -> Self:
        """Return a copy that decodes the same fitted columns in another way.

        Parameters
        ----------
        decoder : str or callable
        X, y : labelled rows, default=None
            Only for decoders that learn: the training rows, or other rows of the same classes.
        """
        check_is_fitted(self, "classes_")
        twin = copy.copy(self)
        twin.decoder = decoder
        twin.readout_ = self.readout_.with_decoder(decoder)
        if twin.readout_.decoder.learns_from is not None:
            if X is None or y is None:
                raise ValueError(
                    f"The decoder {decoder!r} learns from labelled rows. "
                    "Call with_decoder(decoder, X, y)."
                )
            twin.readout_ = twin._taught(self._rows(X), y)
        return twin

    def _taught(self, X: Any, y: Any) -> Readout:
        y = checked_labels(y, X.shape[0])
        if len(strays := y[~np.isin(y, self.classes_)]):
            raise ValueError(f"y holds {strays.tolist()[0]!r}, which is not one of classes_.")
        classes = np.searchsorted(self.classes_, y)
        weights = row_weights(None, self.class_weight, self.classes_, classes)
        scores = self.model_.scores(X, self.n_jobs)
        rows = self.readout_.likeliest_rows(scores, classes)
        like_training = len(y) == self.n_samples_fit_ and np.isin(self.classes_, y).all()
        if self.readout_.decoder.learns_from == "training" or not like_training:
            return self.readout_.learn(scores, rows, weights)
        # On the training rows, the columns' own scores are too good to learn from.
        task = make_task(
            X, y, self.estimator, sample_weight=weights, seed=self._seed(), n_jobs=self.n_jobs
        )
        code = Code(self.code_book_, self.readout_.row_classes, rows, self.feature_masks_)
        taught = fit_readout(task, code, self.model_, self.decoder)
        return replace(self.readout_, decoder=taught.decoder)

    @property
    def column_accuracy_(self) -> Array:
        if self.readout_.calibration is None:
            raise AttributeError("column_accuracy_ needs a fit with calibration_cv set.")
        return self.readout_.calibration.column_accuracy

    @property
    def estimators_(self) -> list[Any]:
        if estimators := estimators_of(self.model_):
            return estimators
        raise AttributeError(
            "A built-in learner fits all columns as one model, so there is no estimators_. "
            "Use column_scores(X) or model_."
        )
