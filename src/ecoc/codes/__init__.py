"""Ways to choose a code: a module per design, and one table of their names."""

from ecoc.codes.algebraic import BCH, Hadamard, Minimal
from ecoc.codes.base import DataFreeDesign, Design
from ecoc.codes.complete import Exhaustive, Ternary
from ecoc.codes.confusion import Confusion
from ecoc.codes.custom import Custom
from ecoc.codes.decoc import DECOC, Forest
from ecoc.codes.ecoc_one import ECOCOne
from ecoc.codes.genetic import Genetic
from ecoc.codes.hecoc import HECOC
from ecoc.codes.random import Dense, Sparse
from ecoc.codes.simple import OneVsAll, OneVsOne, Ordinal
from ecoc.codes.subclass import Subclass
from ecoc.codes.subclass_pairs import SubclassPairs
from ecoc.codes.subspace import Subspace
from ecoc.codes.table import DESIGNS, design_code, get_design

__all__ = [
    "BCH",
    "DECOC",
    "DESIGNS",
    "HECOC",
    "Confusion",
    "Custom",
    "DataFreeDesign",
    "Dense",
    "Design",
    "ECOCOne",
    "Exhaustive",
    "Forest",
    "Genetic",
    "Hadamard",
    "Minimal",
    "OneVsAll",
    "OneVsOne",
    "Ordinal",
    "Sparse",
    "Subclass",
    "SubclassPairs",
    "Subspace",
    "Ternary",
    "design_code",
    "get_design",
]
