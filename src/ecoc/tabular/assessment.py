"""How a model did on rows that it never saw."""

from dataclasses import dataclass

import numpy as np

from ecoc._typing import Array

_NORMAL_95 = 1.959964


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Answers on held-out rows, which had no part in encoding, tuning or calibration.

    Attributes
    ----------
    confusion : ndarray of shape (n_classes, n_classes)
        ``confusion[i, j]`` counts the rows of class i whose likeliest class was j.
    method : str
        How the rows were held out, in words.
    """

    confusion: Array
    method: str

    def __post_init__(self) -> None:
        if self.confusion.shape != (len(self.confusion),) * 2 or self.confusion.sum() <= 0:
            raise ValueError("The confusion matrix must be square and count some rows.")

    @property
    def n_rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.n_rows)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that had a row held out."""
        sizes = self.confusion.sum(axis=1)
        return float(np.mean(self.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy, which takes the rows as independent."""
        pull, share = _NORMAL_95**2 / self.n_rows, self.accuracy
        half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
        return float(low), float(high)

    def confused_pairs(self, n: int = 5) -> list[tuple[int, int, int]]:
        """Return the commonest mistakes, as (true class index, answered class index, rows)."""
        counts = self.confusion
        mistakes = [(int(i), int(j), int(counts[i, j])) for i, j in np.argwhere(counts) if i != j]
        return sorted(mistakes, key=lambda mistake: -mistake[2])[:n]
