"""Learning the distance that a kernel uses."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

# Names resolve on first use, so that applying a metric does not import what learns one.
_HOMES = {
    "METRIC_KERNELS": "_objective",
    "Metric": "_metric",
    "MetricKind": "_learning",
    "Scaling": "_start",
    "learn_metric": "_learning",
}

if TYPE_CHECKING:
    from ecoc.metric._learning import MetricKind as MetricKind
    from ecoc.metric._learning import learn_metric as learn_metric
    from ecoc.metric._metric import Metric as Metric
    from ecoc.metric._objective import METRIC_KERNELS as METRIC_KERNELS
    from ecoc.metric._start import Scaling as Scaling
else:
    __all__ = list(_HOMES)
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
