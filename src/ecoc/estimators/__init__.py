"""The scikit-learn estimators: they check their input, then call down."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

_HOMES = {
    "Average": "_members",
    "DecisionRule": "_decision_rule",
    "DesignedFold": "_paths",
    "ECOCClassifier": "_classifier",
    "ECOCClassifierCV": "_tuning",
    "Grid": "_grid",
    "KernelLogistic": "_kernel_logistic",
    "LearnedMetric": "_learned_metric",
    "LocalClassifier": "_local",
    "Member": "_members",
    "MetricEnsemble": "_ensemble",
    "SVC": "_svc",
    "best_per_decoder": "_search",
    "designed": "_paths",
    "distances_from": "_partition",
    "fitted_clone": "_composite",
    "origin_and_tie": "_regions",
    "with_learner": "_paths",
}

if TYPE_CHECKING:
    from ecoc.estimators._classifier import ECOCClassifier as ECOCClassifier
    from ecoc.estimators._composite import fitted_clone as fitted_clone
    from ecoc.estimators._decision_rule import DecisionRule as DecisionRule
    from ecoc.estimators._ensemble import MetricEnsemble as MetricEnsemble
    from ecoc.estimators._grid import Grid as Grid
    from ecoc.estimators._kernel_logistic import KernelLogistic as KernelLogistic
    from ecoc.estimators._learned_metric import LearnedMetric as LearnedMetric
    from ecoc.estimators._local import LocalClassifier as LocalClassifier
    from ecoc.estimators._members import Average as Average
    from ecoc.estimators._members import Member as Member
    from ecoc.estimators._partition import distances_from as distances_from
    from ecoc.estimators._paths import DesignedFold as DesignedFold
    from ecoc.estimators._paths import designed as designed
    from ecoc.estimators._paths import with_learner as with_learner
    from ecoc.estimators._regions import origin_and_tie as origin_and_tie
    from ecoc.estimators._search import best_per_decoder as best_per_decoder
    from ecoc.estimators._svc import SVC as SVC
    from ecoc.estimators._tuning import ECOCClassifierCV as ECOCClassifierCV
else:
    __all__ = list(_HOMES)
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
