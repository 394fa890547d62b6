"""Cross-validated comparison of codes, learners and decoders."""

from ecoc.evaluation.comparison import Comparison
from ecoc.evaluation.paper import compare_paper
from ecoc.evaluation.runner import compare

__all__ = ["Comparison", "compare", "compare_paper"]
