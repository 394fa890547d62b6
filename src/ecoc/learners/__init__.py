"""Binary learners that fit many columns over the same samples."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

# Names resolve on first use, since a fitted column model needs no scikit-learn.
_HOMES = {
    "Ball": "_ball",
    "BinaryLearner": "_binary",
    "ColumnModel": "_base",
    "KernelColumns": "_kernel_columns",
    "Learner": "_base",
    "LearnerLike": "_base",
    "LinearColumns": "_linear",
    "Logistic": "_logistic",
    "MARGIN_SCALE": "_base",
    "NUMERIC_ROWS": "_rows",
    "SVDD": "_svdd",
    "SVM": "_svm",
    "StructuredSVM": "_structured",
    "Trainer": "_base",
    "all_or_nothing": "_binary",
    "as_learner": "_sklearn_adapter",
    "check_nu": "_kernel_options",
    "check_positive": "_kernel_options",
    "is_finite_array": "_rows",
    "is_self_contained": "_sklearn_adapter",
    "resolved_gamma": "_kernel_options",
    "take_features": "_rows",
    "take_params": "_rows",
    "take_rows": "_rows",
}

if TYPE_CHECKING:
    from ecoc.learners._ball import Ball as Ball
    from ecoc.learners._base import MARGIN_SCALE as MARGIN_SCALE
    from ecoc.learners._base import ColumnModel as ColumnModel
    from ecoc.learners._base import Learner as Learner
    from ecoc.learners._base import LearnerLike as LearnerLike
    from ecoc.learners._base import Trainer as Trainer
    from ecoc.learners._binary import BinaryLearner as BinaryLearner
    from ecoc.learners._binary import all_or_nothing as all_or_nothing
    from ecoc.learners._kernel_columns import KernelColumns as KernelColumns
    from ecoc.learners._kernel_options import check_nu as check_nu
    from ecoc.learners._kernel_options import check_positive as check_positive
    from ecoc.learners._kernel_options import resolved_gamma as resolved_gamma
    from ecoc.learners._linear import LinearColumns as LinearColumns
    from ecoc.learners._logistic import Logistic as Logistic
    from ecoc.learners._rows import NUMERIC_ROWS as NUMERIC_ROWS
    from ecoc.learners._rows import is_finite_array as is_finite_array
    from ecoc.learners._rows import take_features as take_features
    from ecoc.learners._rows import take_params as take_params
    from ecoc.learners._rows import take_rows as take_rows
    from ecoc.learners._sklearn_adapter import as_learner as as_learner
    from ecoc.learners._sklearn_adapter import is_self_contained as is_self_contained
    from ecoc.learners._structured import StructuredSVM as StructuredSVM
    from ecoc.learners._svdd import SVDD as SVDD
    from ecoc.learners._svm import SVM as SVM
else:
    __all__ = list(_HOMES)
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
