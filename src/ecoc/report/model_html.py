"""The HTML page on one fitted model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list

from ecoc._typing import Array
from ecoc.report import plots
from ecoc.report.page import embedded, render_page

#: The length of the lists of confused pairs and of weak columns.
_N_WORST = 10
_N_NAMES_A_SIDE = 6


def model_page(model: Any, *, title: str = "ECOC model") -> str:
    """Return one self-contained HTML page on a fitted model.

    Parameters
    ----------
    model : TableModel, ECOCClassifier or ECOCClassifierCV
        A `TableModel` holds the data for every section. A classifier's page has those sections
        for which it holds the data.
    title : str, default="ECOC model"
    """
    classifier = getattr(model, "classifier_", getattr(model, "best_estimator_", model))
    if not hasattr(classifier, "code_"):
        raise ValueError(
            f"This {type(model).__name__} has no code to report on. Pass a fitted TableModel, "
            "ECOCClassifier or ECOCClassifierCV."
        )
    hierarchy = model if hasattr(model, "linkage_") else classifier.code_
    assessment = getattr(model, "assessment_", None)
    accuracy = getattr(model, "column_accuracy_", getattr(classifier, "column_accuracy_", None))
    if accuracy is not None and np.isnan(accuracy).all():
        accuracy = None
    return render_page(
        "model.html",
        title=title,
        labels=classifier.classes_,
        design=classifier.code_,
        settings=getattr(model, "settings_", {}),
        notes=getattr(model, "notes_", []),
        assessment=assessment,
        confused=assessment.confused_pairs(_N_WORST) if assessment else [],
        weakest=[] if accuracy is None else _weakest_columns(classifier, accuracy),
        figures=_figures(classifier, hierarchy, assessment, accuracy),
    )


def _figures(classifier: Any, hierarchy: Any, assessment: Any, accuracy: Any) -> dict[str, str]:
    """Draw what there are data for, with the classes in the tree's order throughout."""
    labels, book = classifier.classes_, classifier.code_book_
    side, width = plots.side_inches(len(labels)), plots.side_inches(book.shape[1])
    figures, order = {}, np.arange(len(labels))
    if hasattr(hierarchy, "linkage_"):
        order = leaves_list(hierarchy.linkage_)
        figures["tree"] = _drawn(plots.plot_tree, (0.8 * side, side), hierarchy.linkage_, labels)
        figures["separability"] = _drawn(
            plots.plot_separability, (side, side), hierarchy.separability_, labels, order=order
        )
    if assessment is not None:
        figures["confusion"] = _drawn(
            plots.plot_confusion, (side, side), assessment.confusion, labels, order=order
        )
    if accuracy is not None:
        figures["accuracy"] = _drawn(plots.plot_column_accuracy, (width, 2.2), accuracy)
    rows = np.argsort(
        order.argsort()[np.searchsorted(labels, classifier.row_classes_)], kind="stable"
    )
    size = (width, plots.side_inches(len(book)))
    figures["code"] = _drawn(plots.plot_code_book, size, book, classifier.row_classes_, order=rows)
    return figures


def _drawn(plot: Callable[..., Any], size: tuple[float, float], *data: Any, **options: Any) -> str:
    # The axes fill the figure, which saving widens to fit the names: long ones squeeze nothing.
    figure = Figure(figsize=size)
    plot(*data, ax=figure.add_axes((0, 0, 1, 1)), **options)
    return embedded(figure)


def _weakest_columns(classifier: Any, accuracy: Array) -> list[tuple[int, float, str, str]]:
    """Return each weak column's number, its accuracy and the classes on its two sides."""

    def side(column: int, sign: int) -> str:
        names = np.unique(classifier.row_classes_[classifier.code_book_[:, column] == sign])
        more = len(names) - _N_NAMES_A_SIDE
        return ", ".join(map(str, names[:_N_NAMES_A_SIDE])) + (f" and {more} more" * (more > 0))

    columns = [
        column for column in np.argsort(accuracy, kind="stable")[:_N_WORST] if accuracy[column] < 1
    ]
    return [(column, accuracy[column], side(column, 1), side(column, -1)) for column in columns]
