"""A `TableModel`'s options: checked and made into a recipe, and afterwards put into words."""

import inspect
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from ecoc._typing import Array
from ecoc._validation import seed_of
from ecoc._wording import listed, quoted
from ecoc.codes import get_design
from ecoc.decoding import get_decoder
from ecoc.tabular._learners import make_learner
from ecoc.tabular._recipe import Recipe
from ecoc.tabular._specs import Spec

if TYPE_CHECKING:
    from ecoc.tabular._model import TableModel

_METRICS = ("auto", "none", "diagonal", "full")


def recipe_of(model: "TableModel") -> Recipe:
    """Check the options, and return all of the recipe that does not depend on the table."""
    get_design(model.code)
    get_decoder(model.decoder)
    if model.reject is not None and not (isinstance(model.reject, Real) and 0 < model.reject < 1):
        raise ValueError(f"reject must lie between 0 and 1, such as 0.05; got {model.reject!r}.")
    if model.metric not in _METRICS:
        raise ValueError(f"Unknown metric {model.metric!r}. Choose from {', '.join(_METRICS)}.")
    learner, fixed = _learner(model.learner)
    return Recipe(
        learner=learner,
        fixed=frozenset(fixed),
        code=model.code,
        decoder=model.decoder,
        tune=model.tune,
        metric=model.metric,
        reject=model.reject,
        n_jobs=model.n_jobs,
        seed=seed_of(model.random_state),
    )


def _learner(given: str | BaseEstimator) -> tuple[BaseEstimator, set[str]]:
    """Also return the parameters that the user set. Only the name "svm" leaves the kernel open."""
    if not isinstance(given, str):
        learner, defaults = clone(given), inspect.signature(type(given)).parameters
        options = learner.get_params(deep=False)
        changed = {
            n for n in options.keys() & defaults if repr(options[n]) != repr(defaults[n].default)
        }
        return learner, changed | (options.keys() & {"kernel"})
    spec = Spec.parse(given)
    if spec.path is not None:  # A model file holds this option, and must not make code run.
        raise ValueError(f"learner names the file {spec.path}. Pass the classifier itself.")
    learner = make_learner(spec)
    named = learner.get_params().keys() & {"kernel"} if spec.name != "svm" else set()
    return learner, {*spec.parameters, *named}


def checked_class_weight(given: object, labels: Array) -> dict[Any, float] | str | None:
    """Return the option with the labels themselves for keys, since 1.5 is held as "1.5"."""
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(f'class_weight must be "balanced" or a dict by label; got {given!r}.')
    by_key, weights = {key: one for one in labels.tolist() for key in (one, str(one))}, {}
    for key, weight in given.items():
        if (label := by_key.get(key, by_key.get(str(key)))) is None:
            raise ValueError(f"class_weight names {quoted(key)}; the classes are {listed(labels)}.")
        if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
            raise ValueError(
                f"class_weight must be positive, but has {weight!r} for {quoted(key)}."
            )
        weights[label] = float(weight)
    return weights


def settings_in_words(model: "TableModel", chosen: Mapping[str, object]) -> dict[str, Any]:
    learner = Spec.parse(model.learner).name if isinstance(model.learner, str) else model.learner
    settings = {"code": model.code, "decoder": model.decoder, "learner": learner, **chosen}
    if model.class_weight is not None:
        settings["class weights"] = model.class_weight
    words: dict[str, Any] = {name: in_words(value) for name, value in settings.items()}
    return words if model.reject is None else words | {"reject": model.reject}


def in_words(option: object) -> str:
    if isinstance(option, float):
        return f"{option:.4g}"
    if isinstance(option, str | Integral | BaseEstimator):
        return " ".join(str(option).split())
    return str(getattr(option, "__name__", getattr(option, "name", "given")))
