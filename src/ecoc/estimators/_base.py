"""What estimators that wrap a learner share: input checks, metadata routing and tags."""

import sys
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import (
    UNUSED,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from ecoc._skl2onnx import OnnxConvertible
from ecoc._threads import thread_count
from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.engine import Task, checked_rows, make_task
from ecoc.learners import as_learner
from ecoc.learners.base import Learner
from ecoc.learners.rows import take_features


class CodeEstimator(OnnxConvertible, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Subclasses store the options annotated here, and call `make_task` in fit and `_rows` after.

    They set no fitted attribute until nothing can fail, so a failed fit changes nothing.
    """

    estimator: Any
    class_weight: Any
    n_jobs: Jobs
    random_state: Any
    verbose: bool

    #: The name of the option that may hold a splitter.
    _splitter_option: ClassVar[str]

    __metadata_request__fit: ClassVar = {"sample_weight": True, "progress": UNUSED}

    def make_task(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        progress: Progress | None = None,
        **params: Any,
    ) -> Task:
        """Check the arguments of `fit` and return them as a task, changing nothing here."""
        as_learner(self.estimator)
        thread_count(self.n_jobs)
        fit_params, groups = self._route(sample_weight, params)
        return make_task(
            checked_rows(X, self.estimator),
            y,
            self.estimator,
            sample_weight=fit_params.pop("sample_weight", None),
            class_weight=self.class_weight,
            seed=self._seed(),
            n_jobs=self.n_jobs,
            progress=progress or (_print_progress if self.verbose else None),
            fit_params=fit_params,
            groups=groups,
            feature_names=_feature_names(X),
        )

    def _record_input(self, task: Task) -> None:
        """Keep the labels, and what X must look like from now on."""
        self.classes_ = task.labels
        self.n_features_in_, self.kernel_columns_ = task.X.shape[1], None
        if task.pairwise and task.kept is not None:
            self.n_features_in_, self.kernel_columns_ = len(task.kept), np.flatnonzero(task.kept)
        self.__dict__.pop("feature_names_in_", None)
        if task.feature_names is not None:
            self.feature_names_in_ = task.feature_names

    def _rows(self, X: Any) -> Matrix:
        """Check rows to be scored against what fit saw."""
        if "classes_" not in self.__dict__:
            check_is_fitted(self, "classes_")
        if type(X) is np.ndarray and "feature_names_in_" not in self.__dict__:
            rows = checked_rows(X, self.estimator)
        else:
            # Names first: a frame with other columns should be told so, whatever its values.
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
            rows = checked_rows(X, self.estimator)
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows if self.kernel_columns_ is None else take_features(rows, self.kernel_columns_)

    def _seed(self) -> int:
        if self.random_state is None:
            return 0
        if isinstance(self.random_state, Integral) and 0 <= int(self.random_state) < 2**32:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _route(self, sample_weight: Any, params: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """Return the learner's fit parameters, weights included, and the splitter's groups."""
        if not get_config()["enable_metadata_routing"]:
            if params:
                raise ValueError(
                    f"fit got {', '.join(params)}, which it can pass on only after "
                    "sklearn.set_config(enable_metadata_routing=True)."
                )
            return {"sample_weight": sample_weight}, None
        # Weights reach the learner without being requested, but not if it has declined them.
        request = getattr(get_routing_for_object(self.estimator), "fit", None)
        declined = request is not None and request.requests.get("sample_weight") is False
        fit_params = {"sample_weight": None if declined else sample_weight}
        if not params:
            return fit_params, None
        routed = process_routing(self, "fit", **params)
        return fit_params | routed.estimator.fit, routed.splitter.split.get("groups")

    def get_metadata_routing(self) -> MetadataRouter:
        """Route metadata from fit to the learner's fit and to the splitter."""
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(
                estimator=self.estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
            .add(
                splitter=getattr(self, self._splitter_option),
                method_mapping=MethodMapping().add(caller="fit", callee="split"),
            )
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.sparse = inner.sparse
            tags.input_tags.pairwise = inner.pairwise
            tags.input_tags.positive_only = inner.positive_only
            tags.input_tags.allow_nan = inner.allow_nan and not isinstance(self.estimator, Learner)
        return tags


def _feature_names(X: Any) -> Array | None:
    if type(X) is np.ndarray:
        return None
    recorder = BaseEstimator()
    validate_data(recorder, X, skip_check_array=True)
    return getattr(recorder, "feature_names_in_", None)


def _print_progress(stage: str, done: int, total: int) -> None:
    end = "\n" if done >= total else ""
    print(f"\r{stage}: {done} of {total}", end=end, file=sys.stderr, flush=True)
