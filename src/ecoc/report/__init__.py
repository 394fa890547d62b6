"""Plots, HTML pages, LaTeX and terminal text."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

if TYPE_CHECKING:
    from ecoc.report._class_tree import tree_lines as tree_lines
    from ecoc.report._comparison import print_comparison as print_comparison
    from ecoc.report._comparison import write_comparison as write_comparison
    from ecoc.report._comparison_plots import plot_critical_difference as plot_critical_difference
    from ecoc.report._model_html import model_page as model_page
    from ecoc.report._model_text import evaluation_lines as evaluation_lines
    from ecoc.report._model_text import model_json as model_json
    from ecoc.report._model_text import model_lines as model_lines
    from ecoc.report._plots import plot_calibration as plot_calibration
    from ecoc.report._plots import plot_code_book as plot_code_book
    from ecoc.report._plots import plot_column_accuracy as plot_column_accuracy
    from ecoc.report._plots import plot_confusion as plot_confusion
    from ecoc.report._plots import plot_separability as plot_separability
    from ecoc.report._plots import plot_tree as plot_tree

# Names resolve on first use, so that text output does not wait for matplotlib.
_HOMES = {
    "evaluation_lines": "_model_text",
    "model_json": "_model_text",
    "model_lines": "_model_text",
    "model_page": "_model_html",
    "plot_calibration": "_plots",
    "plot_code_book": "_plots",
    "plot_column_accuracy": "_plots",
    "plot_confusion": "_plots",
    "plot_critical_difference": "_comparison_plots",
    "plot_separability": "_plots",
    "plot_tree": "_plots",
    "print_comparison": "_comparison",
    "tree_lines": "_class_tree",
    "write_comparison": "_comparison",
}

__all__ = list(_HOMES)

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
