"""A classifier with everything around it that a table needs."""

from ecoc.tabular.assessment import Assessment
from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.learners import LEARNERS, make_learner
from ecoc.tabular.model import TableModel
from ecoc.tabular.spelling import Tally

__all__ = [
    "LEARNERS",
    "Assessment",
    "TableEncoder",
    "TableModel",
    "Tally",
    "make_learner",
]
