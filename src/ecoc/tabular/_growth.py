"""A kernel that suited the first rows is too wide for many times as many."""

import re
from typing import Any

from sklearn.base import clone

from ecoc.estimators import ECOCClassifier

#: A narrower kernel is tried whenever the rows have grown so much since the last choice.
GROWTH = 1.7
#: It is judged on so many held-out rows at least, and on more if there are.
FEWEST_TEST_ROWS, ENOUGH_TEST_ROWS = 200, 1500
_DISTANCE_KERNELS = ("rbf", "exponential", "laplacian")
_SETTING = re.compile(r"((?<=\bC )|(?<=\bgamma ))\d[\d.e+-]*")


def tunable_parts(classifier: Any) -> list[ECOCClassifier]:
    """Return the kernel classifiers that see all the rows. Regions are of bounded size."""
    parts = [member.classifier for member in getattr(classifier, "members_", [])] or [classifier]
    return [
        part
        for part in parts
        if isinstance(part, ECOCClassifier)
        and getattr(part.estimator, "kernel", None) in _DISTANCE_KERNELS
        and isinstance(getattr(part.estimator, "gamma", None), float)
    ]


def narrow(classifier: Any, factor: float) -> None:
    """Multiply gamma and C, in place, for the next `partial_fit`."""
    for part in tunable_parts(classifier):
        learner: Any = part.estimator
        part.estimator = clone(learner).set_params(
            gamma=learner.gamma * factor, C=learner.C * factor
        )


def scaled_words(chosen: dict[str, str], factor: float) -> dict[str, str]:
    """Return the settings in words, with every C and gamma in them multiplied."""

    def scaled(number: re.Match[str]) -> str:
        return f"{float(number[0]) * factor:.4g}"

    return {
        name: _SETTING.sub(scaled, f"{name} {words}").removeprefix(f"{name} ")
        for name, words in chosen.items()
    }
