"""Learning the distance that a kernel uses."""

from ecoc.metric._learning import MetricKind, learn_metric
from ecoc.metric._metric import Metric
from ecoc.metric._objective import METRIC_KERNELS
from ecoc.metric._start import Scaling

__all__ = ["METRIC_KERNELS", "Metric", "MetricKind", "Scaling", "learn_metric"]
