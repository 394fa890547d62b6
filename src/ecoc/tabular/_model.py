"""From a labelled table to a tuned, calibrated and assessed model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from ecoc._typing import Array, Jobs, Progress
from ecoc.data import Table
from ecoc.tabular._predictor import TablePredictor
from ecoc.tabular.encoding import Encoding

# Fitting and assessing are imported where they are used, so that predicting need not wait for them.
if TYPE_CHECKING:
    from ecoc.codes import CodeLike
    from ecoc.tabular._assessment import Assessment
    from ecoc.tabular._encoder import TableEncoder
    from ecoc.tabular._fitted import CodeSummary
    from ecoc.tabular._overlap import RowSketch


class TableModel(TablePredictor, ClassifierMixin, BaseEstimator):
    """Encode a table, then choose, calibrate and assess a classifier on it.

    The figures in `assessment_` are for held-out rows, each answered by a model that was not
    trained on it, with settings chosen on other rows. The model that predicts learns from all rows,
    though of a very large table it may leave some out.

    Parameters
    ----------
    code, decoder : default="hecoc" and "likelihood"
        As in `ECOCClassifier`.
    learner : str or classifier, default="svm"
        "svm", "poly-svm", "linear-svm", "logistic" or "structured", perhaps with parameters as
        in "svm:kernel=rbf,C=3", or a classifier. Tuning leaves alone the parameters given, and a
        classifier's kernel and whatever else differs from its defaults. On a large table, plain
        "svm" may give way to `KernelLogistic`.
    metric : {"auto", "none", "diagonal", "full"}, default="auto"
        The distance to learn for the kernel; "auto" chooses by validation.
    tune : bool, default=True
        Whether to choose the settings that were not given by cross-validation.
    class_weight : "balanced" or dict, default=None
        Weights by label. Tuning then aims at balanced accuracy.
    reject : float, default=None
        Answer "unknown" for rows unlike the training rows, at the price of doing so for
        about this share of the rows of known classes. If a class has that name, "unknown?".
    group : str or array-like of shape (n_samples,), default=None
        A column's name, or a value for each row. Rows of one value stay on one side of every
        split, and the column is no feature.
    text, categories : list of str, default=()
        Columns of free text, and columns of codes that look like numbers.
    keep, drop : list of str, default=()
        Columns to use as features whatever they look like, and columns to leave out.
    n_jobs, random_state
        As in `ECOCClassifier`.

    Attributes
    ----------
    classes_, class_counts_ : ndarray of shape (n_classes,)
        The sorted labels, and how many rows each had.
    assessment_ : Assessment or None
        The figures on held-out rows; None if no class had a row to spare.
    importances_ : Series or None
        Each feature's share of what the model goes by, the largest first. None if the model was
        loaded from a file of format 1.
    notes_ : list of str
        What was guessed, left out or could not be done.
    settings_ : dict
        The code, decoder and learner, and what tuning chose, in words.
    n_features_in_, feature_names_in_
        The columns that prediction needs; the names only if the table had any.
    layout_ : Layout
        The role of each column.
    encoder_ : TableEncoder
    classifier_ : classifier
        It works on the encoder's output.
    rule_ : DecisionRule or None
        With `reject`, what decides that a row is unknown.
    separability_, linkage_ : ndarray or None
        HECOC's view of the classes, whichever code is in use. An update that adds classes may
        leave them None.
    code_summary_ : CodeSummary or None
        The code book or, if the classifier holds several, a typical one.
    column_accuracy_ : ndarray of shape (n_columns,)
        That code's columns, out of fold; NaN for one that no held-out row took part in.
    """

    class_counts_: Array
    assessment_: "Assessment | None"
    notes_: list[str]
    encoder_: "TableEncoder"
    separability_: Array | None
    linkage_: Array | None
    _code_summary: "CodeSummary | None"
    #: The weight that counts as one row, which is the mean of the training rows' weights.
    _weight_unit: float
    #: What the recipe chose, in words.
    _chosen: dict[str, str]
    #: How many rows there were when C and gamma were last chosen.
    _n_rows_tuned: int
    _sketch: "RowSketch | None"
    # Plain arrays, since skops can save no pandas object.
    _importances: Array | None
    _held_out: dict[str, Array] | None = None

    def __init__(
        self,
        *,
        code: "CodeLike" = "hecoc",
        learner: str | BaseEstimator = "svm",
        decoder: Any = "likelihood",
        metric: str = "auto",
        tune: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        reject: float | None = None,
        group: ArrayLike | str | None = None,
        text: Sequence[str] = (),
        categories: Sequence[str] = (),
        keep: Sequence[str] = (),
        drop: Sequence[str] = (),
        n_jobs: Jobs = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.code = code
        self.learner = learner
        self.decoder = decoder
        self.metric = metric
        self.tune = tune
        self.class_weight = class_weight
        self.reject = reject
        self.group = group
        self.text = text
        self.categories = categories
        self.keep = keep
        self.drop = drop
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike | str | None = None,
        sample_weight: ArrayLike | str | None = None,
        *,
        hold_out_all: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Assess the whole recipe on held-out rows, then follow it on all rows.

        Parameters
        ----------
        X : data frame, dict, list of dicts, Table, array or sparse matrix
            Numbers, dates and text, with or without gaps.
        y : array-like of shape (n_samples,), or the name of a column of X
            Rows without a label are left out. A `Table` needs no y.
        sample_weight : array-like of shape (n_samples,), or the name of a column of X
            Only their ratios count, in the fit and in the figures.
        hold_out_all : bool, default=False
            Have `held_out_answers` cover every row of a table so large that the assessment holds
            out only some. It takes a few more fits, and changes neither model nor figures.
        progress : callable, default=None
            Called with (what is being done, steps finished, steps in all).
        """
        from ecoc.tabular._fitting import fitted_state

        self.__dict__.update(fitted_state(self, X, y, sample_weight, hold_out_all, progress))
        return self

    def update(
        self,
        X: Any,
        y: ArrayLike | str | None = None,
        sample_weight: ArrayLike | str | None = None,
        *,
        group: ArrayLike | str | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from more rows, which may bring new classes and categories, without the old ones.

        The settings stay as `fit` chose them, except that C and gamma may grow with the rows.
        `assessment_` then comes from the new rows alone, as its ``method`` says. After an error or
        an interruption the model is unchanged. The arguments are as in `evaluate`.
        """
        from ecoc.tabular._updating import updated_state

        table = self._table_like(X, y, sample_weight, group)
        self.__dict__.update(updated_state(self, table, progress or (lambda *_: None)))
        return self

    def evaluate(
        self,
        X: Any,
        y: ArrayLike | str | None = None,
        sample_weight: ArrayLike | str | None = None,
        *,
        group: ArrayLike | str | None = None,
    ) -> "Assessment":
        """Return the figures for labelled rows, and how far each column is from training.

        Parameters
        ----------
        X : as in `fit`
        y, sample_weight, group : array-like of shape (n_samples,), or the name of a column of X
            Each is by default the column that had that role in training, if X has it.
        """
        from ecoc.tabular._evaluating import evaluated

        return evaluated(self, self._table_like(X, y, sample_weight, group))

    def held_out_answers(self) -> pd.DataFrame:
        """Return the rows that the last `fit` or `update` held out, the most suspect first.

        After their identifiers come ``row`` (from 1), ``label``, ``prediction``, ``probability``,
        ``probability_of_label`` and ``fold``. A model file does not keep them.
        """
        self._check_fitted()
        if self._held_out is None:
            raise ValueError("This model has no held-out rows: it was loaded, or none could be.")
        return pd.DataFrame(self._held_out)

    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        """Return the share of rows answered with their label; a rejected row counts as wrong."""
        predictions, labels = self.predict(X), np.ravel(y)
        if self.classes_.dtype.kind == "O":  # Labels such as 1.5 are held as text.
            labels = labels.astype(str).astype(object)
        return float(np.average(predictions == labels, weights=sample_weight))

    @property
    def n_features_in_(self) -> int:
        return self.layout_.n_sparse or len(self.layout_.features)

    @property
    def feature_names_in_(self) -> Array:
        names = self.layout_.features
        if names == [str(place) for place in range(len(names))]:
            raise AttributeError("feature_names_in_ needs a fit on columns that have names.")
        return np.array(names, dtype=object)

    @property
    def settings_(self) -> dict[str, Any]:
        from ecoc.tabular._options import settings_in_words

        return settings_in_words(self, self._chosen)

    @property
    def importances_(self) -> pd.Series | None:
        from ecoc.tabular._importances import by_column

        return None if self._importances is None else by_column(self._importances, self.layout_)

    @property
    def code_summary_(self) -> "CodeSummary | None":
        from ecoc.tabular._fitted import CodeSummary

        classifier: Any = self.classifier_
        return (
            CodeSummary.of(classifier) if hasattr(classifier, "code_book_") else self._code_summary
        )

    @property
    def column_accuracy_(self) -> Array:
        if (code := self.code_summary_) is None:
            raise AttributeError("column_accuracy_ needs a classifier that holds a code.")
        return code.column_accuracy

    @property
    def _encoding(self) -> Encoding:
        self._check_fitted()
        return self.encoder_.encoding_

    def _check_fitted(self) -> None:
        if "classifier_" not in vars(self):
            raise NotFittedError("This TableModel is not fitted yet. Call fit first.")

    def _table_like(self, X: Any, y: Any, sample_weight: Any, group: Any) -> Table:
        from ecoc.tabular._later_rows import table_like

        self._check_fitted()
        return table_like(self.layout_, X, y, sample_weight, group)
