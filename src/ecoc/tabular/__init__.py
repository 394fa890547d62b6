"""A classifier with everything around it that a table needs, and the model file."""

from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.learners import LEARNERS, make_learner

__all__ = ["LEARNERS", "TableEncoder", "make_learner"]
