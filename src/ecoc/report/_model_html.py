"""The HTML page on one fitted model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list

from ecoc._typing import Array
from ecoc.engine import Code
from ecoc.report import _plots as plots
from ecoc.report._model_text import rows_in_words
from ecoc.report._page import embedded, render_page
from ecoc.tabular import Assessment, CodeSummary, TableModel

#: The length of the lists of confused pairs and of weak columns.
_N_WORST = 10
_N_NAMES_A_SIDE = 6


def model_page(
    model: Any, *, title: str = "ECOC model", assessment: Assessment | None = None
) -> str:
    """Return one self-contained HTML page on a fitted model.

    Parameters
    ----------
    model : TableModel, ECOCClassifier or ECOCClassifierCV
        A `TableModel` holds the data for every section. A classifier's page has those sections
        for which it holds the data.
    title : str, default="ECOC model"
    assessment : Assessment, default=None
        What `TableModel.evaluate` returned, to show in place of the held-out figures.
    """
    if isinstance(model, TableModel) and hasattr(model, "classes_"):
        code, tree = model.code_summary_, model
        follows_tree = str(model.settings_["code"]).lower().startswith("hecoc")
    elif hasattr(classifier := getattr(model, "best_estimator_", model), "code_"):
        code, tree, follows_tree = CodeSummary.of(classifier), classifier.code_, True
    else:
        raise ValueError(
            f"This {type(model).__name__} has no code to report on. Pass a fitted TableModel, "
            "ECOCClassifier or ECOCClassifierCV."
        )
    found = assessment or getattr(model, "assessment_", None)
    return render_page(
        "model.html",
        title=title,
        n_classes=len(model.classes_),
        settings=getattr(model, "settings_", {}),
        notes=getattr(model, "notes_", []) if assessment is None else assessment.notes,
        importances=getattr(model, "importances_", None),
        assessment=found,
        is_held_out=assessment is None,
        rows_in_words=rows_in_words,
        confused=found.confused_pairs(_N_WORST) if found else [],
        follows_tree=follows_tree,
        code=code and Code(code.book, _codeword_classes(code, model.classes_), np.empty(0, int)),
        code_length=code and code.book.shape[1],
        weakest=_weakest_columns(code) if code else [],
        figures=_figures(model.classes_, tree, code, found),
    )


def _codeword_classes(code: CodeSummary, labels: Array) -> Array:
    return np.searchsorted(labels, code.row_classes)


def _figures(
    labels: Array, tree: Any, code: CodeSummary | None, found: Assessment | None
) -> dict[str, str]:
    """Draw what there are data for, with the classes in the tree's order throughout."""
    figures, order, side = {}, np.arange(len(labels)), plots.side_inches(len(labels))
    if getattr(tree, "linkage_", None) is not None:
        order = leaves_list(tree.linkage_)
        figures["tree"] = _drawn(plots.plot_tree, (0.8 * side, side), tree.linkage_, labels)
        figures["separability"] = _drawn(
            plots.plot_separability, (side, side), tree.separability_, labels, order=order
        )
    if found is not None:
        ranks = dict(zip(labels[order].tolist(), range(len(labels)), strict=True))
        places = np.argsort(
            [ranks.get(x, len(ranks)) for x in found.labels.tolist()], kind="stable"
        )
        size = (plots.side_inches(len(places)),) * 2
        figures["confusion"] = _drawn(
            plots.plot_confusion, size, found.confusion, found.labels, order=places
        )
        if found.calibration is not None:
            figures["calibration"] = _drawn(plots.plot_calibration, (3.6, 3.6), found.calibration)
    if code is not None:
        width, height = map(plots.side_inches, code.book.shape[::-1])
        rows = np.argsort(order.argsort()[_codeword_classes(code, labels)], kind="stable")
        figures["code"] = _drawn(
            plots.plot_code_book, (width, height), code.book, code.row_classes, order=rows
        )
        if not np.isnan(accuracy := code.column_accuracy).all():
            figures["accuracy"] = _drawn(plots.plot_column_accuracy, (width, 2.2), accuracy)
    return figures


def _drawn(plot: Callable[..., Any], size: tuple[float, float], *data: Any, **options: Any) -> str:
    # The axes fill the figure, which saving widens to fit the names: long ones squeeze nothing.
    figure = Figure(figsize=size)
    plot(*data, ax=figure.add_axes((0, 0, 1, 1)), **options)
    return embedded(figure)


def _weakest_columns(code: CodeSummary) -> list[tuple[int, float, str, str]]:
    """Return each weak column's number, its accuracy and the classes on its two sides."""

    def side(column: int, sign: int) -> str:
        names = np.unique(code.row_classes[code.book[:, column] == sign])
        more = len(names) - _N_NAMES_A_SIDE
        return ", ".join(map(str, names[:_N_NAMES_A_SIDE])) + (f" and {more} more" * (more > 0))

    accuracy = code.column_accuracy
    columns = [
        column for column in np.argsort(accuracy, kind="stable")[:_N_WORST] if accuracy[column] < 1
    ]
    return [(column, accuracy[column], side(column, 1), side(column, -1)) for column in columns]
