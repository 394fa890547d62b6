"""Binary learners that fit many columns over the same samples."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names
from ecoc.learners.base import ColumnModel, Learner, LearnerLike, Trainer

__all__ = [
    "SVDD",
    "SVM",
    "ColumnModel",
    "Learner",
    "LearnerLike",
    "Logistic",
    "StructuredSVM",
    "Trainer",
    "as_learner",
]

if TYPE_CHECKING:
    from ecoc.learners._logistic import Logistic
    from ecoc.learners._sklearn_adapter import as_learner
    from ecoc.learners._structured import StructuredSVM
    from ecoc.learners.svdd import SVDD
    from ecoc.learners.svm import SVM
else:
    # These import scikit-learn, which a fitted column model does not need.
    __getattr__, __dir__ = lazy_names(
        __name__,
        {
            "Logistic": "_logistic",
            "StructuredSVM": "_structured",
            "SVDD": "svdd",
            "SVM": "svm",
            "as_learner": "_sklearn_adapter",
        },
    )
