"""Choosing a classifier's metric, kernel, parameters and regions by validation."""

from ecoc.tabular.selection._candidates import Options, class_tree
from ecoc.tabular.selection._choice import Choice
from ecoc.tabular.selection._encoded import Encoded, Fold
from ecoc.tabular.selection._regions import fit_regions
from ecoc.tabular.selection._search import Search

__all__ = ["Choice", "Encoded", "Fold", "Options", "Search", "class_tree", "fit_regions"]
