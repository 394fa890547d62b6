"""Cross-validated comparison of codes, learners and decoders."""

from ecoc.evaluation._claims import accuracy_standing, code_properties, mean_accuracy
from ecoc.evaluation._compare import compare
from ecoc.evaluation._comparison import BASELINE, SCORES, Comparison, is_best, score_text
from ecoc.evaluation._folder import results_folder
from ecoc.evaluation._format import METHOD, DatasetFacts
from ecoc.evaluation._paper import compare_paper, five_gaussians
from ecoc.evaluation._statistics import Ranking
from ecoc.evaluation._workers import on_cluster

__all__ = [
    "BASELINE",
    "METHOD",
    "SCORES",
    "Comparison",
    "DatasetFacts",
    "Ranking",
    "accuracy_standing",
    "code_properties",
    "compare",
    "compare_paper",
    "five_gaussians",
    "is_best",
    "mean_accuracy",
    "on_cluster",
    "results_folder",
    "score_text",
]
