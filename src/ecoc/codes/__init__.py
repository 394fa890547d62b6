"""Ways to choose a code: a module per design, and one table of their names."""

from ecoc.codes._base import CodeLike, DataFreeDesign, Design
from ecoc.codes._custom import Custom
from ecoc.codes._designs.algebraic import BCH, Hadamard, Minimal
from ecoc.codes._designs.complete import Exhaustive, Ternary
from ecoc.codes._designs.confusion import Confusion
from ecoc.codes._designs.decoc import DECOC, Forest
from ecoc.codes._designs.ecoc_one import ECOCOne
from ecoc.codes._designs.genetic import Genetic
from ecoc.codes._designs.hecoc import HECOC
from ecoc.codes._designs.hecoc.space import Group
from ecoc.codes._designs.random import Dense, Sparse
from ecoc.codes._designs.simple import OneVsAll, OneVsOne, Ordinal
from ecoc.codes._designs.subclass import Subclass
from ecoc.codes._designs.subclass_pairs import SubclassPairs
from ecoc.codes._designs.subspace import Subspace
from ecoc.codes._lookup import DESIGNS, design_code, get_design
from ecoc.engine import Code, Task

DESIGNS.update(
    {
        "ovo": OneVsOne,
        "ova": OneVsAll,
        "ordinal": Ordinal,
        "exhaustive": Exhaustive,
        "ternary": Ternary,
        "dense": Dense,
        "sparse": Sparse,
        "hadamard": Hadamard,
        "bch": BCH,
        "minimal": Minimal,
        "hecoc": HECOC,
        "decoc": DECOC,
        "forest": Forest,
        "ecoc-one": ECOCOne,
        "subclass": Subclass,
        "subclass-pairs": SubclassPairs,
        "confusion": Confusion,
        "subspace": Subspace,
        "genetic": Genetic,
    }
)

__all__ = [
    "BCH",
    "DECOC",
    "DESIGNS",
    "HECOC",
    "Code",
    "CodeLike",
    "Confusion",
    "Custom",
    "DataFreeDesign",
    "Dense",
    "Design",
    "ECOCOne",
    "Exhaustive",
    "Forest",
    "Genetic",
    "Group",
    "Hadamard",
    "Minimal",
    "OneVsAll",
    "OneVsOne",
    "Ordinal",
    "Sparse",
    "Subclass",
    "SubclassPairs",
    "Subspace",
    "Task",
    "Ternary",
    "design_code",
    "get_design",
]
