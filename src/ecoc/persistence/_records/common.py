"""Records of what options can hold, of scikit-learn's own classes, and fields that many share."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from ecoc.persistence._description import Node
from ecoc.persistence._schema import (
    RECORDS,
    Sizes,
    check_sizes,
    field,
    fitted,
    options,
    record,
    require,
)

#: What scikit-learn's `validate_data` records.
INPUTS = (
    fitted("n_features_in", "size[features]", "The number of features."),
    fitted("feature_names_in", "label[features] | absent", "Their names, if they had any."),
)


@dataclass(frozen=True)
class Unsaved:
    """Stands for a function or splitter of the user's that only fitting needs."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} is code, so it was not saved with this model. "
            "To fit again, pass it to set_params first."
        )

    split = __call__


def _frame(data: Any, index: Any, columns: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(data, list(index), list(columns))


def _series(data: Any, index: Any, name: Any) -> Any:
    import pandas as pd

    return pd.Series(data, list(index), name=name)


def _frozen(estimator: Any) -> Any:
    from sklearn.frozen import FrozenEstimator

    require(hasattr(estimator, "fit"), "a frozen estimator and its content")
    return FrozenEstimator(estimator)


def _random_state(state: Any) -> np.random.RandomState:
    require(0 <= state[2] <= len(state[1]), "a random state and its position")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


record(
    "unsaved",
    f"{__name__}:Unsaved",
    "The place of a user's function or splitter.",
    field("name", "str", "Its name."),
)
record(
    "frame",
    "pandas:DataFrame",
    "A data frame, such as a code book or costs indexed by class.",
    field("data", "array[rows, columns]", "The cells.", get=lambda frame: frame.to_numpy()),
    field("index", "list[any, rows]", "The rows' labels."),
    field("columns", "list[any, columns]", "The columns' labels."),
    build=_frame,
)
record(
    "series",
    "pandas:Series",
    "Values with labels.",
    field("data", "array[rows]", "The values.", get=lambda series: series.to_numpy()),
    field("index", "list[any, rows]", "Their labels."),
    field("name", "any", "The name of the whole."),
    is_a="series[rows]",
    build=_series,
)
record(
    "random-state",
    "numpy.random:RandomState",
    "A random generator given as an option.",
    field(
        "state",
        "tuple['MT19937', array[624], int, int, float]",
        "What `get_state` returns.",
        get=lambda generator: generator.get_state(),
    ),
    build=_random_state,
)
for _name, _class in ("k-fold", "KFold"), ("stratified-k-fold", "StratifiedKFold"):
    record(
        _name,
        f"sklearn.model_selection:{_class}",
        f"scikit-learn's `{_class}`.",
        options("n_splits shuffle random_state"),
    )
record(
    "frozen",
    "sklearn.frozen:FrozenEstimator",
    "scikit-learn's `FrozenEstimator`.",
    field("estimator", "model[features, classes] | any", "The fitted estimator."),
    is_a="model[features, classes]",
    build=_frozen,
    wraps=lambda frozen: [frozen["estimator"]],
)


def working_steps(steps: Any) -> list[Any]:
    return [step for _, step in steps if step not in (None, "passthrough")]


record(
    "pipeline",
    "sklearn.pipeline:Pipeline",
    "scikit-learn's `Pipeline`, of transformers and then a model.",
    field("steps", "list[tuple[str, any]]", "Each step's name and estimator."),
    options(verbose="bool"),
    is_a="model[features, classes]",
    wraps=lambda pipeline: working_steps(pipeline["steps"]),
)


@check_sizes("pipeline")
def _chain_steps(pipeline: Node, sizes: Sizes) -> None:
    steps = working_steps(pipeline["steps"])
    require(steps and steps[-1] is pipeline["steps"][-1][1], "the pipeline's steps")
    shown = [[*sizes.of(step), None, None][:2] for step in steps]
    for step, ((_, outputs), (inputs, _)) in zip(steps, pairwise(shown), strict=False):
        is_transformer = RECORDS[step.type].is_a.startswith("transformer")
        require(is_transformer and outputs in (None, inputs), "the pipeline's steps")
    for name, size in ("features", shown[0][0]), ("classes", shown[-1][1]):
        if size is not None:
            require(sizes.setdefault(name, size) == size, f"the pipeline and its {name}")
