"""Codes, learners and decoders written as text: ``svm:C=10:gamma=0.1``, or ``FILE.py:name``."""

import ast
import re
import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ecoc.codes import get_design
from ecoc.decoding import get_decoder
from ecoc.tabular import LEARNERS

_IN_FILE = re.compile(r"(?P<path>.+\.py):(?P<name>\w+)")
# A comma starts another name, unless it is inside brackets or a parameter follows.
_NEXT_NAME = re.compile(r",(?![^(\[]*[)\]])(?!\s*\w+=)")
_NEXT_PARAMETER = re.compile(r"[:,]\s*(?=\w+=)")


def split_specs(options: Iterable[str]) -> list[str]:
    """Turn repeated, comma-separated options into one list."""
    specs = (spec.strip() for option in options for spec in _NEXT_NAME.split(option))
    return [spec for spec in specs if spec]


def code_from_spec(spec: str) -> Any:
    """Return the design or function for ``hecoc``, ``hecoc:n_trees=5`` or ``FILE.py:name``."""
    return _from_file(spec) if _IN_FILE.fullmatch(spec) else _configured(get_design, spec)


def learner_from_spec(spec: str) -> Any:
    """Return the classifier for ``svm``, ``svm:C=10`` or ``FILE.py:name``."""
    if not _IN_FILE.fullmatch(spec):
        return _configured(_named_learner, spec)
    found = _from_file(spec)
    return found() if callable(found) else found


def decoder_from_spec(spec: str) -> Any:
    """Return the decoder or function for a name or ``FILE.py:name``."""
    return _from_file(spec) if _IN_FILE.fullmatch(spec) else get_decoder(spec)


def spec_label(spec: str) -> str:
    """The spec as typed, less any folders."""
    found = _IN_FILE.fullmatch(spec)
    return f"{Path(found['path']).name}:{found['name']}" if found else spec


def _named_learner(name: str) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    learners = {**LEARNERS, "tree": DecisionTreeClassifier}
    if name not in learners:
        raise ValueError(
            f"Unknown learner {name!r}. Choose from {', '.join(learners)}, or name FILE.py:name."
        )
    return learners[name]()


def _configured(make: Callable[[str], Any], spec: str) -> Any:
    name, *settings = _NEXT_PARAMETER.split(spec)
    estimator = make(name)
    for key, _, text in (setting.partition("=") for setting in settings):
        if key not in (known := estimator.get_params()):
            raise ValueError(
                f"{name} has no parameter {key!r}. It has: {', '.join(known) or 'none'}."
            )
        estimator.set_params(**{key: _literal(text)})
    return estimator


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _from_file(spec: str) -> Any:
    path, _, name = spec.rpartition(":")
    # Run under a name that cannot be imported, so that workers are sent the code itself.
    names = runpy.run_path(path)
    if name not in names:
        raise ValueError(f"{path} does not define {name!r}. Write FILE.py:name.")
    return names[name]
