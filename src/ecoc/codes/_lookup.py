"""From whatever a user passes as a code to a design."""

from numbers import Integral
from typing import Any

from sklearn.base import clone

from ecoc._typing import Array
from ecoc.codes._base import CodeLike, DataFreeDesign, Design, Seed
from ecoc.codes._custom import Custom
from ecoc.engine import Task, check_code_size

#: The package's ``__init__`` fills this in. Some designs look up a code to build on, so this
#: module cannot import them.
DESIGNS: dict[str, type[Design]] = {}
_ALIASES = {"ovr": "ova"}


def get_design(code: CodeLike) -> Design:
    """Return a new, unfitted design for a name, a design, a matrix, a DataFrame or a function."""
    if isinstance(code, Design):
        design: Design = clone(code)
        return design
    if isinstance(code, str) and (name := _ALIASES.get(code, code)) in DESIGNS:
        return DESIGNS[name]()
    if isinstance(code, type) and issubclass(code, Design):
        raise ValueError(f"code is the class {code.__name__}. Pass an instance: {code.__name__}().")
    if isinstance(code, str) or not (callable(code) or hasattr(code, "__len__")):
        raise ValueError(
            f"Unknown code {code!r}. Pass a design, a matrix, a DataFrame indexed by class, a "
            f"function (X, y) -> matrix, or one of: {', '.join(DESIGNS)}."
        )
    return Custom(code)


def design_code(
    code: CodeLike, n_classes: int, *, random_state: Seed = None, **options: Any
) -> Array:
    """Return the code book of a design that needs no data.

    Parameters
    ----------
    code : str or design
        A name such as ``"ovo"`` or ``"dense"``, or a design such as ``Dense(n_columns=20)``.
    n_classes : int
        At least 2.
    random_state : int, RandomState or None, default=None
        For random designs. None always gives the same code.
    **options
        The design's parameters, such as ``n_columns``.

    Returns
    -------
    ndarray of shape (n_classes, n_columns)
        Entries -1, 0 and +1, as int8.
    """
    design = get_design(code)
    if not isinstance(design, DataFreeDesign):
        names = [name for name, kind in DESIGNS.items() if issubclass(kind, DataFreeDesign)]
        raise ValueError(
            f"The code {code!r} needs data: call its design's fit(X, y) and read code_book_. "
            f"These need none: {', '.join(names)}."
        )
    if not isinstance(n_classes, Integral) or n_classes < 2:
        raise ValueError(f"n_classes must be an integer of at least 2; got {n_classes!r}.")
    check_code_size(n_classes, 1)
    if random_state is not None and hasattr(design, "random_state"):
        options["random_state"] = random_state
    matrix: Array = design.set_params(**options).matrix(int(n_classes))
    return matrix


def base_code_book(code: CodeLike, task: Task, option: str) -> Array:
    """Return the code book of a code that another design builds on, given as its `option`."""
    designed = get_design(code).design(task)
    if len(designed.matrix) != task.n_classes or designed.feature_masks is not None:
        raise ValueError(
            f"{option} must be a code with one codeword per class and no feature masks, such as "
            f'"ova" or "hecoc"; got {code!r}.'
        )
    return designed.matrix
