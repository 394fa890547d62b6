"""A fitted code: all that prediction needs, as plain data that imports no scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecoc._typing import Array, Jobs, Matrix
from ecoc.engine._calibration import Calibration
from ecoc.engine._chunks import map_chunks
from ecoc.engine._code import Code
from ecoc.engine._columns import in_float64
from ecoc.engine._decoding_stage import DecodingStage
from ecoc.learners import ColumnModel, KernelColumns

#: A probability moves by up to five times this, and an exported model must agree to 1e-4.
_MOST_ROUNDING_ERROR = 2e-5


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedCode(DecodingStage):
    """A decoding stage with the columns that feed it. X must be validated; classes are indices."""

    columns: ColumnModel
    #: Boolean, of shape (n_columns, n_features), if the columns saw differing features.
    feature_masks: Array | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        masks = self.scales if self.feature_masks is None else self.feature_masks
        if not self.columns.n_columns == len(masks) == len(self.scales):
            raise ValueError("The fitted columns do not match the code book.")

    def with_calibration(self, calibration: Calibration | None) -> Self:
        """Return a calibrated copy. It uses float64 if float32 could move its probabilities."""
        columns = self.columns
        if calibration is not None and self._rounding_error(calibration) > _MOST_ROUNDING_ERROR:
            columns = in_float64(columns)
        return replace(self, calibration=calibration, columns=columns)

    def predict(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        """Return each sample's class index."""
        return self.map_scores(self.classify, X, n_jobs)

    def predict_losses(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        """Return the decoder's loss for each sample and class."""
        return self.map_scores(self.losses, X, n_jobs)

    def predict_proba(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        """Return each sample's class probabilities."""
        return self.map_scores(self.probabilities, X, n_jobs)

    def map_scores(
        self, decode: Callable[[Array], Array], X: Matrix, n_jobs: Jobs = "auto"
    ) -> Array:
        """Return ``decode(columns.scores(X))``, holding one chunk's scores at a time."""
        return map_chunks(decode, X, self.code_book, n_jobs, self.columns)

    def code_for(self, X: Matrix, classes: Array, n_jobs: Jobs = "auto") -> Code:
        """Return the code for these labelled samples, each in its likeliest subclass."""
        if len(self.code_book) == self.n_classes:
            codewords = np.argsort(self.codeword_classes)[classes]
        else:
            codewords = self.likeliest_codewords(self.columns.scores(X, n_jobs), classes)
        return Code(self.code_book, self.codeword_classes, codewords, self.feature_masks)

    def _rounding_error(self, calibration: Calibration) -> float:
        """Estimate what float32 kernel values do to a calibrated loss, if none can exceed 1."""
        columns = self.columns
        if not (isinstance(columns, KernelColumns) and columns.expansion.kernel.type.is_distance):
            return np.inf
        slopes = self.scales if calibration.slopes is None else calibration.slopes
        errors = 2.0**-24 * np.sqrt(columns.expansion.coef.power(2).sum(axis=0)) * slopes
        return float(errors.max() * (calibration.linear + calibration.logarithmic))
