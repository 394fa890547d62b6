"""What estimators that wrap a learner share: input checks, metadata routing and tags."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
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
from ecoc._typing import Array, ClassWeight, Jobs, Matrix, Progress, Seed
from ecoc._validation import seed_of
from ecoc.engine import Task, checked_rows, make_task
from ecoc.learners import Learner, as_learner, take_features

_Method = TypeVar("_Method", bound=Callable[..., Any])


class CodeClassifier(OnnxConvertible, ClassifierMixin, BaseEstimator):
    """Subclasses call `_record_input` at the end of fit, and `_samples` before they predict.

    They set no fitted attribute until nothing can fail, so a failed fit changes nothing.
    """

    random_state: Seed
    classes_: Array
    n_features_in_: int
    #: The columns of a precomputed kernel that belong to samples of non-zero weight, if not all.
    kernel_columns_: Array | None

    def _record_input(self, task: Task) -> None:
        """Keep the labels, and what X must look like from now on."""
        self.classes_ = task.labels
        self.n_features_in_, self.kernel_columns_ = task.X.shape[1], None
        if task.pairwise and task.kept is not None:
            self.n_features_in_, self.kernel_columns_ = len(task.kept), np.flatnonzero(task.kept)
        self.__dict__.pop("feature_names_in_", None)
        if task.feature_names is not None:
            self.feature_names_in_ = task.feature_names

    def _check_fitted(self) -> None:
        if "classes_" not in self.__dict__:
            check_is_fitted(self, "classes_")

    def _samples(self, X: Any) -> Matrix:
        """Check samples to be scored against what fit saw."""
        self._check_fitted()
        if type(X) is not np.ndarray or "feature_names_in_" in self.__dict__:
            # Names first: a frame with other columns should be told so, whatever its values.
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        X = checked_rows(X, getattr(self, "estimator", None))
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return X if self.kernel_columns_ is None else take_features(X, self.kernel_columns_)


class CodeMetaEstimator(MetaEstimatorMixin, CodeClassifier):
    """A classifier around a learner. Subclasses store the options that are annotated here."""

    estimator: Any
    class_weight: ClassWeight
    n_jobs: Jobs
    verbose: bool

    #: The name of the option that may hold a splitter.
    _splitter_option: ClassVar[str]

    __metadata_request__fit: ClassVar = {"sample_weight": True, "progress": UNUSED}

    def set_params(self, **params: Any) -> Self:
        """Set options. One of the default learner's, such as ``estimator__C``, creates it."""
        if any(name.startswith("estimator__") for name in params):
            learner = params.get("estimator", self.estimator)
            params["estimator"] = as_learner(None) if learner is None else learner
        return cast(Self, super().set_params(**params))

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
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
            progress=progress or (print_progress if self.verbose else None),
            fit_params=fit_params,
            groups=groups,
            feature_names=feature_names(X),
        )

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


def offered_if(check: Callable[[Any], object]) -> Callable[[_Method], _Method]:
    """Like scikit-learn's `available_if`, but the user sees the check's own AttributeError."""

    class Offered:
        def __init__(self, method: Any) -> None:
            self.method = method

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if instance is not None:
                check(instance)
            return self.method.__get__(instance, owner)

    return cast(Callable[[_Method], _Method], Offered)


def feature_names(X: Any) -> Array | None:
    if type(X) is np.ndarray:
        return None
    recorder = BaseEstimator()
    validate_data(recorder, X, skip_check_array=True)
    return getattr(recorder, "feature_names_in_", None)


def print_progress(stage: str, done: int, total: int) -> None:
    end = "\n" if done >= total else ""
    print(f"\r{stage}: {done} of {total}", end=end, file=sys.stderr, flush=True)
