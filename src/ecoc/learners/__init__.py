"""Binary learners that fit many columns over the same rows."""

from ecoc.learners.logistic import Logistic

__all__ = ["Logistic"]
