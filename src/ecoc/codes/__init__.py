"""Ways to choose a code: a module per design, and one table of their names."""

from ecoc.codes.base import DataFreeDesign, Design
from ecoc.codes.custom import Custom
from ecoc.codes.simple import OneVsAll, OneVsOne, Ordinal
from ecoc.codes.table import DESIGNS, design_code, get_design

__all__ = [
    "DESIGNS",
    "Custom",
    "DataFreeDesign",
    "Design",
    "OneVsAll",
    "OneVsOne",
    "Ordinal",
    "design_code",
    "get_design",
]
