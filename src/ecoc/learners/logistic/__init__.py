"""Linear logistic regression for all the columns of a code at once."""

from ecoc.learners.logistic.learner import Logistic

__all__ = ["Logistic"]
