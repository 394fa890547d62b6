"""Linear logistic regression for all the columns of a code at once."""

from ecoc.learners._logistic.learner import Logistic

__all__ = ["Logistic"]
