"""Export to ONNX, with the libraries for it imported only then."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ecoc._output import FilePath, atomic_write

if TYPE_CHECKING:
    from ecoc.persistence._onnx.checking import Agreement


def export_onnx(model: object, path: FilePath, X: object = None) -> "Agreement":
    """Write a fitted model as an ONNX graph of standard operators.

    The graph is first run beside the model, and is written only if their labels are the same and
    their probabilities agree within 1e-4. A file already at `path` otherwise stays as it was.

    A `TableModel` gets an input of shape (N, 1) for each of its columns, by name: float64 with NaN
    for a missing number, or strings with "" for a missing category or date. Any other model gets
    one float64 input, "X". The outputs are "label" and "probabilities", or "scores" for a model
    that has no probabilities; with `reject`, also "rejected".

    Parameters
    ----------
    model : TableModel, or any ecoc estimator on built-in learners
    path : str or path-like
    X : rows as `predict` takes them, default=None
        To compare the two on. By default rows are made up, with missing and unseen values.

    Returns
    -------
    Agreement
        Its `n_rows` and `largest_difference` describe the comparison.

    Raises
    ------
    ValueError
        If the model holds something that standard operators cannot express, such as free text.
    """
    if not hasattr(model, "fit"):
        raise TypeError(
            f"export_onnx takes a fitted model and then a path; got {type(model).__name__}."
        )
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise ModuleNotFoundError("Export needs onnx and onnxruntime: pip install 'ecoc[onnx]'.")
    from sklearn.utils.validation import check_is_fitted

    from ecoc.persistence._onnx.checking import checked
    from ecoc.persistence._onnx.tables import inputs_of
    from ecoc.persistence._onnx.whole_model import model_proto

    if not hasattr(model, "classes_"):  # A rule around a fitted classifier has only these.
        check_is_fitted(model)
    inputs = inputs_of(model)
    content = model_proto(model, inputs).SerializeToString()
    agreement = checked(content, model, inputs, X)
    with atomic_write(path) as file:
        file.write(content)
    return agreement
