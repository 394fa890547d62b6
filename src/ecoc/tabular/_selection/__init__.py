"""Choosing a classifier's metric, kernel, parameters and regions by validation."""

from ecoc.tabular._selection._candidates import SearchOptions, class_tree
from ecoc.tabular._selection._choice import ChosenModel
from ecoc.tabular._selection._encoded import Encoded, Fold
from ecoc.tabular._selection._parts import is_short, searched_part, with_fewer_test_rows
from ecoc.tabular._selection._regions import RegionSearch
from ecoc.tabular._selection._search import ModelSearch
from ecoc.tabular._selection._summary import importances_of, members_of, tree_of, typical_code
from ecoc.tabular._selection._tiny_classes import trust_margins_within
from ecoc.tabular._selection._weighing import weighed

__all__ = [
    "ChosenModel",
    "Encoded",
    "Fold",
    "ModelSearch",
    "RegionSearch",
    "SearchOptions",
    "class_tree",
    "importances_of",
    "is_short",
    "members_of",
    "searched_part",
    "tree_of",
    "trust_margins_within",
    "typical_code",
    "weighed",
    "with_fewer_test_rows",
]
