"""From the codes, learners and decoders of `compare` to the methods that are fitted."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils import get_tags

from ecoc.codes import Design, get_design
from ecoc.decoding import Decoder, get_decoder
from ecoc.evaluation._comparison import BASELINE, NO_DECODER
from ecoc.evaluation._fingerprint import fingerprint, method_fingerprint
from ecoc.evaluation._names import definition, with_unique_names
from ecoc.learners import SVM, Logistic, as_learner
from ecoc.tabular import Spec, code_from_spec, decoder_from_spec, make_learner

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Part(Generic[Value]):
    """A code, a learner or a decoder."""

    name: str
    value: Value
    #: None if its fits must not be reused by a later run.
    digest: str | None
    #: Whether it was given as FILE.py:name.
    is_from_file: bool = False

    @property
    def is_users_own(self) -> bool:
        return self.is_from_file or self.digest is None


@dataclass(frozen=True, eq=False)
class Method:
    """What is fitted once in each fold, with the ways in which that model is decoded.

    A baseline's learner takes all the classes at once. Its code and its one decoder are None.
    """

    code: Part[Design] | Part[None]
    learner: Part[BaseEstimator]
    decoders: list[Part[Decoder]] | list[Part[None]]

    @property
    def parts(self) -> list[Part[Any]]:
        return [self.code, self.learner, *self.decoders]

    @cached_property
    def digests(self) -> dict[str, str]:
        """Each decoder's digest. One that must not be reused is random, so it is never found."""
        triples = {
            one.name: [self.code.digest, self.learner.digest, one.digest] for one in self.decoders
        }
        return {
            name: secrets.token_hex(12) if None in digests else fingerprint(digests)
            for name, digests in triples.items()
        }


def list_methods(
    codes: Any, learners: Any, decoders: Any, baselines: bool, has_metric: bool
) -> list[Method]:
    """Resolve every name now, so that a slip is refused before anything is fitted."""
    codes = _parts(codes, "codes", code_from_spec, get_design)
    learners = _parts(learners, "learners", make_learner, partial(_learner, has_metric=has_metric))
    decoders = _parts(decoders, "decoders", decoder_from_spec, get_decoder)
    methods = [Method(code, learner, decoders) for learner in learners for code in codes]
    no_code, no_decoder = Part(BASELINE, None, ""), Part(NO_DECODER, None, "")
    plain = _baselines(learners, has_metric) if baselines else []
    return methods + [Method(no_code, learner, [no_decoder]) for learner in plain]


def _parts(
    given: Any, option: str, from_spec: Callable[[Spec], Value], checked: Callable[[Any], Value]
) -> list[Part[Value]]:
    parts = []
    for name, item in with_unique_names(given, option, _default_name).items():
        spec = Spec.parse(item) if isinstance(item, str) else None
        value = checked(from_spec(spec) if spec else item() if isinstance(item, type) else item)
        digest = method_fingerprint(value, spec)
        parts.append(Part(name, value, digest, bool(spec and spec.path)))
    return parts


def _default_name(item: Any) -> str:
    if isinstance(item, str):
        return Spec.parse(item).label
    if isinstance(item, BaseEstimator):
        return " ".join(repr(item).split())  # Only the parameters that were set.
    return "matrix" if np.iterable(item) else definition(item).removesuffix("()")


def _learner(learner: Any, has_metric: bool) -> BaseEstimator:
    learner = SVM() if learner is None else learner
    as_learner(learner)
    if get_tags(learner).input_tags.pairwise:
        raise ValueError("compare scales features, so it cannot use a precomputed kernel.")
    if (
        has_metric
        and isinstance(learner, SVM | SVC)
        and (learner.kernel, learner.gamma) == ("rbf", "scale")
    ):
        return clone(learner).set_params(gamma=1.0)  # The metric has learned the width too.
    return learner


def _baselines(learners: list[Part[BaseEstimator]], has_metric: bool) -> list[Part[BaseEstimator]]:
    """Give scikit-learn's own multiclass models the settings of the learners they stand beside."""
    makers = {
        "SVC": (SVM, SVC, ["C", "kernel", "gamma", "degree", "coef0", "tol"]),
        "multinomial": (Logistic, partial(LogisticRegression, max_iter=1000), ["C"]),
    }
    baselines = []
    for title, (kind, make, shared) in makers.items():
        twins = {one.name: one.value for one in learners if _has_twin(one.value, kind)}
        for name, twin in (twins or {"": _learner(kind(), has_metric)}).items():
            model = make(**baseline_options(make(), {key: getattr(twin, key) for key in shared}))
            label = title if len(twins) <= 1 else f"{title} as {name}"
            baselines.append(Part(label, model, method_fingerprint(model)))
    return baselines


def _has_twin(learner: BaseEstimator, kind: type) -> bool:
    kernel = getattr(learner, "kernel", "linear")
    return type(learner) is kind and kernel in ("linear", "poly", "rbf", "sigmoid")


def baseline_options(model: BaseEstimator, options: dict[str, Any]) -> dict[str, Any]:
    """From scikit-learn 1.10 on, `LogisticRegression` takes alpha = 1 / C in place of C."""
    if "alpha" not in model.get_params():
        return options
    C = options["C"]
    # A bad C is passed on, so that the fits fail and name it, as those of `Logistic` do.
    return {"alpha": 1 / float(C)} if isinstance(C, Real) and float(C) > 0 else options
