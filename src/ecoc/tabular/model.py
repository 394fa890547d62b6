"""From a labelled table to a tuned, calibrated and assessed model."""

import inspect
import re
import warnings
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.codes import get_design
from ecoc.data import Table
from ecoc.data.dates import date_forms
from ecoc.data.wording import counted
from ecoc.decoding import get_decoder
from ecoc.tabular.assessment import Assessment
from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.learners import make_learner
from ecoc.tabular.recipe import Recipe
from ecoc.tabular.spelling import Tally
from ecoc.tabular.training import TrainingRows, labelled_features

#: Encoded cells or probabilities that are held at a time while predicting.
_BATCH_CELLS = 2**22
#: Rows from which a kernel learner on noisy data takes many minutes.
_MANY_ROWS = 200_000


class TableModel(ClassifierMixin, BaseEstimator):
    """Impute, encode and scale a table, then tune, calibrate and assess a classifier on it.

    The accuracy in `assessment_` comes from rows that none of those steps saw. The model that
    predicts is then fitted on all rows.

    Parameters
    ----------
    code, decoder : default="hecoc" and "likelihood"
        As in `ECOCClassifier`.
    learner : str or classifier, default="svm"
        "svm", "poly-svm", "linear-svm", "logistic", "structured", or a classifier.
    tune : bool, default=True
        Whether to choose C and gamma by cross-validation, in place of the learner's own.
    reject : float, default=None
        Answer "unknown" for rows unlike the training rows, at the price of doing so for
        about this share of the rows of known classes. If a class has that name, "unknown?".
    keep : list of str, default=()
        A DataFrame's columns to use as features although they look like identifiers.
    n_jobs, random_state
        As in `ECOCClassifier`.

    Attributes
    ----------
    classes_, class_counts_ : ndarray of shape (n_classes,)
        The sorted labels, and how many rows each had.
    assessment_ : Assessment or None
        Held-out accuracy and confusions; None if no class had a row to spare.
    notes_ : list of str
        What was guessed, left out or could not be done.
    settings_ : dict
        The code, decoder and learner by name, and the C and gamma in use.
    layout_ : Layout
        The role of each column.
    encoder_ : TableEncoder
    classifier_ : ECOCClassifier
        It works on the encoder's output.
    rule_ : DecisionRule or None
        With `reject`, what decides that a row is unknown.
    separability_, linkage_ : ndarray
        HECOC's view of the classes, whichever code is in use.
    column_accuracy_ : ndarray of shape (n_columns,)
        Out of fold; NaN for a column that no held-out row took part in.
    """

    def __init__(
        self,
        *,
        code: Any = "hecoc",
        learner: Any = "svm",
        decoder: Any = "likelihood",
        tune: bool = True,
        metric: str = "auto",
        class_weight: Any = None,
        reject: float | None = None,
        text: Sequence[str] = (),
        categories: Sequence[str] = (),
        keep: Sequence[str] = (),
        n_jobs: Jobs = "auto",
        random_state: Any = None,
    ) -> None:
        self.code = code
        self.learner = learner
        self.decoder = decoder
        self.tune = tune
        self.metric = metric
        self.class_weight = class_weight
        self.reject = reject
        self.text = text
        self.categories = categories
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, progress: Progress | None = None) -> Self:
        """Assess the whole recipe on held-out rows, then follow it on all rows.

        Parameters
        ----------
        X : DataFrame, Table, array or sparse matrix
            Numbers and text, with or without gaps.
        y : array-like of shape (n_rows,), or the name of a column of X
            Rows without a label are left out. A `Table` needs no y.
        progress : callable, default=None
            Called with (what is being done, steps finished, steps in all).
        """
        recipe, notes = self._recipe(), list[str]()
        features, labels, layout = labelled_features(X, y, self.keep, notes)
        rows = TrainingRows.of(features, labels, recipe.seed, notes)
        _warn_if_slow(recipe.learner, len(rows.classes))
        fitted, tally = recipe.fit(rows, progress), Tally()
        encoder = fitted.encoder
        encoder.transform(rows.X, tally)
        self.classifier_, self.rule_ = fitted.classifier, fitted.rule
        self.separability_, self.linkage_ = fitted.separability, fitted.linkage
        self.classes_, self.class_counts_ = rows.labels, np.bincount(rows.classes)
        self.layout_ = rows.with_telltales(layout)
        self.encoder_, self.assessment_ = encoder, None
        if (held_out := fitted.held_out) is not None:
            confusion = np.zeros((len(rows.labels),) * 2, dtype=np.int64)
            np.add.at(confusion, (rows.classes[held_out.rows], held_out.probabilities.argmax(1)), 1)
            self.assessment_ = Assessment(confusion=confusion, method=held_out.method)
        given = {"code": self.code, "decoder": self.decoder, "learner": self.learner}
        chosen = given | fitted.settings | ({"reject": self.reject} if self.reject else {})
        self.settings_ = {name: _in_words(value) for name, value in chosen.items()}
        self.notes_ = notes + tally.notes("respelled") + _encoding_notes(encoder, rows.X)
        return self

    def _recipe(self) -> Recipe:
        get_design(self.code)
        get_decoder(self.decoder)
        if self.reject is not None and not (isinstance(self.reject, Real) and 0 < self.reject < 1):
            raise ValueError(f"reject must lie between 0 and 1, such as 0.05; got {self.reject!r}.")
        seed, learner = self.random_state or 0, self.learner
        return Recipe(
            learner=make_learner(learner) if isinstance(learner, str) else clone(learner),
            fixed=_fixed_options(learner),
            code=self.code,
            decoder=self.decoder,
            tune=self.tune,
            metric=self.metric,
            class_weight=self.class_weight,
            reject=self.reject,
            text=tuple(self.text),
            categories=tuple(self.categories),
            n_jobs=self.n_jobs,
            seed=int(
                seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
            ),
        )

    @property
    def column_accuracy_(self) -> Array:
        return np.asarray(getattr(self.classifier_, "column_accuracy_", []))

    def answers(self, X: Any, *, top: int = 1, tally: Tally | None = None) -> pd.DataFrame:
        """Return the columns ``prediction`` and ``probability``, with a row for each of X.

        Parameters
        ----------
        X : DataFrame, Table, array or sparse matrix
            A DataFrame's columns are matched by name, and its index is kept.
        top : int, default=1
            Add ``prediction_2``, ``probability_2`` and so on, up to the number of classes.
        tally : Tally, default=None
            Counts cells that were missing, respelled or never seen. Without one, values never
            seen give a warning.

        Returns
        -------
        DataFrame
            With `reject`, it also has ``best_guess``: the class that ``probability`` is of.
        """
        if not isinstance(top, Integral) or top < 1:
            raise ValueError(f"top must be a whole number from 1 up; got {top!r}.")
        parts = [self._answers(batch, top) for batch in self._batches(X, tally)]
        answers = pd.concat(parts, ignore_index=True)
        return answers.set_axis(X.index) if isinstance(X, pd.DataFrame) else answers

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest label or, if it is rejected, "unknown"."""
        return np.array(self.answers(X)["prediction"])

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probabilities, in the order of `classes_`."""
        return np.vstack([self._probabilities(batch) for batch in self._batches(X, None)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows answered with their label; a rejected row counts as wrong."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def _answers(self, batch: Matrix, top: int) -> pd.DataFrame:
        probabilities, columns = self._probabilities(batch), {}
        everyone = np.arange(len(probabilities))
        rejected = np.zeros(len(everyone), bool)
        if self.rule_ is not None and len(everyone):
            rejected = self.rule_.rejected(batch, probabilities=probabilities)
        for rank in range(1, min(top, len(self.classes_)) + 1):
            best, suffix = probabilities.argmax(axis=1), f"_{rank}" if rank > 1 else ""
            columns[f"prediction{suffix}"] = self.classes_[best]
            columns[f"probability{suffix}"] = probabilities[everyone, best]
            probabilities[everyone, best] = -1
        if self.rule_ is not None:
            columns["best_guess"] = columns["prediction"]
            columns["prediction"] = columns["prediction"].astype(object)
            columns["prediction"][rejected] = self.rule_.unknown_label_
        return pd.DataFrame(columns)

    def _probabilities(self, batch: Matrix) -> Array:
        if batch.shape[0] == 0:
            return np.empty((0, len(self.classes_)))
        return np.asarray(self.classifier_.predict_proba(batch))

    def _batches(self, X: Any, tally: Tally | None) -> Iterator[Matrix]:
        """Encode X a part at a time; even no rows make one part."""
        check_is_fitted(self, "classifier_")
        X = X.X if isinstance(X, Table) else X
        X = sparse.csr_matrix(X) if sparse.issparse(X) else X
        rows = X.iloc if isinstance(X, pd.DataFrame) else X
        width = 0 if self.layout_.n_sparse else self.encoder_.n_outputs_
        step, counts = _BATCH_CELLS // max(width, len(self.classes_)) + 1, tally or Tally()
        for start in range(0, max(np.shape(X)[0], 1), step):
            yield self.encoder_.transform(rows[start : start + step], counts)
        if tally is None and (unseen := counts.notes("unseen")):
            warnings.warn(" ".join(unseen), stacklevel=3)


def _fixed_options(learner: Any) -> frozenset[str]:
    """Return the parameters that the user set. Only the name "svm" leaves the kernel open."""
    if isinstance(learner, str):
        name, *_ = learner.split(":")
        given = re.findall(r"[:,]\s*(\w+)=", learner)
        return frozenset(given if name == "svm" or "svm" not in name else [*given, "kernel"])
    defaults = inspect.signature(type(learner)).parameters
    return frozenset(
        name
        for name, value in learner.get_params(deep=False).items()
        if name == "kernel" or (name in defaults and repr(value) != repr(defaults[name].default))
    )


def _in_words(option: Any) -> str:
    if isinstance(option, float):
        return f"{option:.4g}"
    if isinstance(option, str | Integral | BaseEstimator):
        return " ".join(str(option).split())
    return str(getattr(option, "__name__", getattr(option, "name", "given")))


def _warn_if_slow(learner: Any, n_rows: int) -> None:
    if n_rows >= _MANY_ROWS and getattr(learner, "kernel", None):
        warnings.warn(
            f"An SVM can take hours on {n_rows:,} rows if the classes overlap. "
            "The learner logistic takes time in proportion to the rows.",
            stacklevel=3,
        )


def _encoding_notes(encoder: TableEncoder, X: Matrix) -> list[str]:
    found = [(column.name, "dates, taken as numbers of days") for column in encoder.dates_]
    for column in encoder.text_:
        if date_forms(X[column.name]):
            doubt = "taken as text, since day or month may come first. Write dates as 2024-01-31"
            found.append((column.name, doubt))
        if column.n_rare:
            found.append((column.name, f"{counted(column.n_rare, 'value')} too rare to learn from"))
    return [f"Column {name!r}: {what}." for name, what in found]
