"""Plots, HTML pages, LaTeX and terminal text."""

from importlib import import_module
from typing import Any

# Names resolve on first use, so that text output does not wait for matplotlib.
_HOMES = {
    "model_page": "model_html",
    "plot_calibration": "plots",
    "plot_code_book": "plots",
    "plot_column_accuracy": "plots",
    "plot_confusion": "plots",
    "plot_critical_difference": "comparison_plots",
    "plot_separability": "plots",
    "plot_tree": "plots",
    "print_comparison": "comparison",
    "tree_lines": "class_tree",
    "write_comparison": "comparison",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
