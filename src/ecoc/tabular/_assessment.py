"""How a model did on rows that it never saw."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from ecoc._typing import Array

_NORMAL_95 = float(ndtri(0.975))
_N_BINS = 10
#: How many mistakes are kept by name. They are the only trace of single rows in an assessment.
_N_MISTAKES = 25


class GroupWarning(UserWarning):
    """A model does clearly worse on new values of some column than on those it was trained on."""


class Outcomes(NamedTuple):
    """Each row's class and likeliest class, as indices, and the probabilities given to them."""

    true: Array
    predicted: Array
    true_probability: Array
    probability: Array

    @classmethod
    def of(cls, true: Array, probabilities: Array) -> Self:
        """A class past the last column is one that the model does not know: it gets NaN."""
        known = true < probabilities.shape[1]
        own = probabilities[np.arange(len(true)), np.where(known, true, 0)]
        best = probabilities.argmax(axis=1)
        return cls(true, best, np.where(known, own, np.nan), probabilities.max(axis=1))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def most_suspect(self) -> Array:
        """Return all positions, from the most confidently wrong to the most confidently right."""
        signs = np.where(self.true == self.predicted, 1, -1)
        return np.argsort(signs * self.probability, kind="stable")


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """A row that was answered wrongly. Its classes are indices into `Assessment.labels`."""

    #: Its identifier or, failing that, its number.
    row: str
    true: int
    predicted: int
    probability: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Answers to rows that had no part in encoding, tuning or calibration.

    The figures are those of each row's likeliest class, before any row is rejected. If the rows
    had weights, every share and mean is weighted, and counts are not.

    Attributes
    ----------
    confusion : ndarray of shape (n_classes, n_classes)
        ``confusion[i, j]`` counts the rows of class i whose likeliest class was j.
    method : str
        How the rows were held out, in words.
    labels : ndarray of shape (n_classes,)
        The model's classes, followed by any others that the rows had.
    weighted_confusion : ndarray or None
        If the rows had weights, their sums in place of the counts.
    n_groups : int or None
        How many groups or distinct rows there were, if fewer than rows.
    only_copies : bool
        Whether nothing but being copies tied rows together.
    effective_size : float or None
        How many independent rows would measure the accuracy as precisely; None means `n_rows`.
    log_loss : float or None
        Over the rows of classes that the model knows.
    calibration : ndarray of shape (n_bins, 3) or None
        Rows binned by their answer's probability: how many, the mean probability, the accuracy.
    mistakes : list of Mistake
        The most confidently wrong rows, which are often mislabelled.
    scope : str or None
        Which rows the figures hold for, if not for all: "known values of 'store'".
    new_values : Assessment or None
        With a `scope`, the figures for rows whose value in that column is new.
    drift : dict or None
        From `TableModel.evaluate`: for each column, its ``distance`` from training between
        0 and 1, whether it ``drifted``, and the ``change`` in words.
    notes : list of str
        From `TableModel.evaluate`: what was noticed about the rows.
    """

    confusion: Array
    method: str
    labels: Array = field(default_factory=lambda: np.empty(0))
    weighted_confusion: Array | None = None
    n_groups: int | None = None
    only_copies: bool = False
    effective_size: float | None = None
    log_loss: float | None = None
    calibration: Array | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    scope: str | None = None
    new_values: "Assessment | None" = None
    drift: dict[str, dict[str, float | bool | str]] | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        n_classes = len(self.confusion)
        if not self.labels.size:
            object.__setattr__(self, "labels", np.arange(n_classes))
        for table in self.confusion, self._shares:
            if table.shape != (n_classes,) * 2 or table.min() < 0 or not table.sum() > 0:
                raise ValueError("The confusion matrix must be square and count some rows.")
        named = [index for one in self.mistakes for index in (one.true, one.predicted)]
        if self.labels.shape != (n_classes,) or not all(0 <= i < n_classes for i in named):
            raise ValueError("The labels do not match the confusion matrix.")

    @classmethod
    def of(
        cls,
        outcomes: Outcomes,
        *,
        labels: Array,
        method: str,
        groups: Array,
        weights: Array | None,
        names: pd.Series,
        only_copies: bool = False,
    ) -> Self:
        """Sum up some rows' outcomes. `groups`, `weights` and `names` have a value for each."""
        n, right = len(labels), outcomes.true == outcomes.predicted
        cells = outcomes.true * n + outcomes.predicted
        weighted = None if weights is None else np.bincount(cells, weights, n * n).reshape(n, n)
        weights = np.ones(len(right)) if weights is None else weights
        group_of, distinct = pd.factorize(groups)
        known = ~np.isnan(outcomes.true_probability)
        losses = -np.log(np.maximum(outcomes.true_probability[known], np.finfo(float).eps))
        suspects = outcomes.most_suspect()
        suspects = suspects[(known & ~right)[suspects]][:_N_MISTAKES]
        return cls(
            confusion=np.bincount(cells, minlength=n * n).reshape(n, n),
            method=method,
            labels=labels,
            weighted_confusion=weighted,
            n_groups=len(distinct) if len(distinct) < len(right) else None,
            only_copies=only_copies,
            effective_size=_effective_size(right, weights, group_of),
            log_loss=float(np.average(losses, weights=weights[known])) if known.any() else None,
            calibration=_calibration(outcomes.probability, right, weights),
            mistakes=[
                Mistake(
                    row=str(names.iloc[row]),
                    true=int(outcomes.true[row]),
                    predicted=int(outcomes.predicted[row]),
                    probability=float(outcomes.probability[row]),
                )
                for row in suspects
            ],
        )

    def __repr__(self) -> str:
        (low, high), scope = self.interval, f" on {self.scope}" if self.scope else ""
        figures = f"accuracy {self.accuracy:.4f} ({low:.3f} to {high:.3f}){scope}"
        other = f"; {self.new_values!r}" if self.new_values else ""
        return f"<Assessment of {self.n_rows:,} rows: {figures}{other}>"

    @property
    def _shares(self) -> Array:
        return self.confusion if self.weighted_confusion is None else self.weighted_confusion

    @property
    def n_rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self._shares.trace() / self._shares.sum())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy, as of `effective_size` independent rows."""
        pull, share = _NORMAL_95**2 / (self.effective_size or self.n_rows), self.accuracy
        half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
        low, high = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
        return float(low), float(high)

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the largest class."""
        return float(self._shares.sum(axis=1).max() / self._shares.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that had a row."""
        return float(self.by_class["recall"].mean())

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the classes that had a row or were answered."""
        return float(self.by_class["f1"].mean())

    @property
    def by_class(self) -> pd.DataFrame:
        """Each class's ``precision``, ``recall``, ``f1`` and ``count``; NaN where it is 0 / 0."""
        right, sizes, answers = self._shares.diagonal(), self._shares.sum(1), self._shares.sum(0)
        with np.errstate(invalid="ignore"):
            figures = {"precision": right / answers, "recall": right / sizes}
            figures |= {"f1": 2 * right / (sizes + answers), "count": self.confusion.sum(axis=1)}
        return pd.DataFrame(figures, index=pd.Index(self.labels, name="class"))

    def confused_pairs(self, n: int = 5) -> list[tuple[int, int, int]]:
        """Return the commonest mistakes, as (true class index, answered class index, rows)."""
        counts = self.confusion
        mistakes = [(int(i), int(j), int(counts[i, j])) for i, j in np.argwhere(counts) if i != j]
        return sorted(mistakes, key=lambda mistake: -mistake[2])[:n]

    def to_dict(self) -> dict[str, object]:
        """Return the figures in types that `json.dumps` takes, with None for those undefined."""
        labels, table = self.labels.tolist(), self.by_class.reset_index()
        figures = ["accuracy", "baseline", "balanced_accuracy", "macro_f1", "log_loss"]
        context = ["n_rows", "n_groups", "method", "scope", "drift", "notes"]
        bins = [] if self.calibration is None else self.calibration.tolist()
        return {name: getattr(self, name) for name in figures + context} | {
            "interval": list(self.interval),
            "weighted": self.weighted_confusion is not None,
            "classes": table.astype(object).where(table.notna(), None).to_dict("records"),
            "confusions": [
                {"true": labels[true], "predicted": labels[predicted], "count": count}
                for true, predicted, count in self.confused_pairs(self.confusion.size)
            ],
            "calibration": [
                {"count": int(count), "probability": probability, "accuracy": accuracy}
                for count, probability, accuracy in bins
            ],
            "mistakes": [
                vars(one) | {"true": labels[one.true], "predicted": labels[one.predicted]}
                for one in self.mistakes
            ],
            "new_values": self.new_values and self.new_values.to_dict(),
        }


def _effective_size(right: Array, weights: Array, group_of: Array) -> float:
    """Return how many independent rows would give the accuracy the variance that it has here.

    This is Korn and Graubard's effective sample size (Survey Methodology 24, 1998), from the
    variance between groups. It is kept between Kish's sizes for the groups and for the rows, which
    hold if a group's rows are all right or all wrong together, and if they are unrelated.
    """
    shares = weights / weights.sum()
    group_shares, accuracy = np.bincount(group_of, shares), shares @ right
    least, most = 1 / (group_shares @ group_shares), 1 / (shares @ shares)
    if (n_groups := len(group_shares)) == 1 or right.all() or not right.any():
        return float(least)
    residuals = np.bincount(group_of, shares * (right - accuracy))
    variance = residuals @ residuals * n_groups / (n_groups - 1)
    variance *= (stdtrit(n_groups - 1, 0.975) / _NORMAL_95) ** 2
    return float(np.clip(accuracy * (1 - accuracy) / max(variance, 1e-30), least, most))


def _calibration(probability: Array, right: Array, weights: Array) -> Array:
    bins = np.minimum(probability * _N_BINS, _N_BINS - 1).astype(int)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    means = [np.bincount(bins, weights * part) for part in (probability, right)]
    return np.column_stack([counts, *(means / np.bincount(bins, weights))])
