from ecoc.learners._logistic import Logistic

__all__ = ["Logistic"]
