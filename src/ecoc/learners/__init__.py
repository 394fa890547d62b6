"""Binary learners that fit many columns over the same rows."""

from ecoc.learners.logistic import Logistic
from ecoc.learners.structured import StructuredSVM
from ecoc.learners.svdd import SVDD
from ecoc.learners.svm import SVM

__all__ = ["SVDD", "SVM", "Logistic", "StructuredSVM"]
