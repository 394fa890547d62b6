"""Plots of a code and of how well it works.

Each draws on `ax`, or on a new pyplot figure of a size that suits it, and returns the axes.
"""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list

from ecoc._typing import Array
from ecoc.report._text import plot_text

_BLUE = "#2b6cb0"
_ENTRY_COLOURS = {"-1": "#dd8a2e", "0": "#f1f3f5", "+1": _BLUE}
#: Past these numbers of classes, cells lose their figures, and only some classes are named.
_MAX_ANNOTATED = 30
_MAX_NAMED = 130


def side_inches(n_items: int) -> float:
    """Return a length of axis along which that many names or cells can be read."""
    return float(np.interp(n_items, [2, 10, 30, 100, _MAX_NAMED], [1.8, 4, 7.5, 12, 14]))


def plot_tree(linkage: ArrayLike, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw a class tree, with its root on the right.

    Parameters
    ----------
    linkage : array-like of shape (n_classes - 1, 4)
        In SciPy's layout, such as ``HECOC.linkage_``.
    labels : array-like of shape (n_classes,), optional
    ax : matplotlib.axes.Axes, optional
    """
    linkage = np.asarray(linkage, dtype=float)
    order = leaves_list(linkage)
    ax = ax or _new_axes(6, side_inches(len(order)))
    nodes = [(0, float(place)) for place in np.argsort(order)]
    forks = []
    for left, right in linkage[:, :2].astype(int):
        (x_left, y_left), (x_right, y_right) = nodes[left], nodes[right]
        x = max(x_left, x_right) + 1
        forks.append([(x_left, y_left), (x, y_left), (x, y_right), (x_right, y_right)])
        nodes.append((x, (y_left + y_right) / 2))
    ax.add_collection(LineCollection(forks, colors=_BLUE, linewidths=1.2))
    ax.set(xlim=(0, nodes[-1][0] * 1.02), ylim=(len(order) - 0.5, -0.5), xticks=[])
    ax.spines[:].set_visible(False)
    _name_ticks(ax.yaxis, labels, order)
    return ax


def plot_separability(
    separability: ArrayLike,
    labels: Any = None,
    *,
    order: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a heat map in which the pairs of classes that are hardest to tell apart are darkest.

    Parameters
    ----------
    separability : array-like of shape (n_classes, n_classes)
        Such as ``HECOC.separability_``.
    labels : array-like of shape (n_classes,), optional
    order : array-like of int, optional
        The order in which to show the classes.
    ax : matplotlib.axes.Axes, optional
    """
    values, order = _reordered(separability, order)
    ax = ax or _new_axes(side_inches(len(order)) + 1, side_inches(len(order)))
    values = np.ma.masked_array(values, np.eye(len(order), dtype=bool))
    # Classes of one row are all but infinitely separable, and must not flatten the scale.
    lower, upper = np.percentile(values.compressed(), [25, 75], method="lower")
    top = min(values.max(), upper + 3 * (upper - lower)) if upper > lower else values.max()
    image = ax.imshow(values, cmap=colormaps["Blues_r"], vmax=top, interpolation="none")
    _colour_bar(image, "separability", extend="max" if top < values.max() else "neither")
    _name_both_axes(ax, labels, order)
    if len(order) <= _MAX_ANNOTATED // 2:
        _annotate(image, values, ~np.ma.getmaskarray(values), "{:.2g}")
    return ax


def plot_confusion(
    confusion: ArrayLike,
    labels: Any = None,
    *,
    order: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a confusion matrix, coloured by each cell's share of its true class.

    Parameters
    ----------
    confusion : array-like of shape (n_classes, n_classes)
        Counts, with a row for each true class.
    labels : array-like of shape (n_classes,), optional
    order : array-like of int, optional
        The order in which to show the classes.
    ax : matplotlib.axes.Axes, optional
    """
    counts, order = _reordered(confusion, order)
    ax = ax or _new_axes(side_inches(len(order)) + 1, side_inches(len(order)))
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.ma.masked_equal(counts / np.where(totals > 0, totals, 1), 0)
    # The square root keeps rare mistakes visible beside the diagonal.
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="none")
    _colour_bar(image, "share of the true class", format=PercentFormatter(1, decimals=0))
    _name_both_axes(ax, labels, order)
    ax.set(xlabel="predicted class", ylabel="true class")
    if len(order) <= _MAX_ANNOTATED:
        _annotate(image, counts, counts > 0, "{:.0f}")
    return ax


def plot_code_book(
    code_book: ArrayLike,
    labels: Any = None,
    *,
    order: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a code book.

    Parameters
    ----------
    code_book : array-like of shape (n_rows, n_columns)
    labels : array-like of shape (n_rows,), optional
        Such as ``ECOCClassifier.row_classes_``.
    order : array-like of int, optional
        The order in which to show the rows.
    ax : matplotlib.axes.Axes, optional
    """
    book = np.asarray(code_book)
    rows = np.arange(len(book)) if order is None else np.asarray(order)
    ax = ax or _new_axes(side_inches(book.shape[1]), side_inches(len(book)))
    colours = ListedColormap(list(_ENTRY_COLOURS.values()))
    ax.imshow(book[rows], cmap=colours, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    if max(book.shape) <= _MAX_NAMED:
        ax.hlines(np.arange(len(book) - 1) + 0.5, *ax.get_xlim(), colors="white", linewidths=0.6)
        ax.vlines(
            np.arange(book.shape[1] - 1) + 0.5, *ax.get_ylim(), colors="white", linewidths=0.6
        )
    key = [Patch(facecolor=colour, label=entry) for entry, colour in _ENTRY_COLOURS.items()]
    ax.legend(handles=key, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _name_ticks(ax.yaxis, labels, rows)
    _number_columns(ax, book.shape[1])
    return ax


def plot_column_accuracy(accuracy: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the accuracy of each column's learner.

    Parameters
    ----------
    accuracy : array-like of shape (n_columns,)
        Between 0 and 1, or NaN where it is unknown.
    ax : matplotlib.axes.Axes, optional
    """
    values = np.asarray(accuracy, dtype=float)
    ax = ax or _new_axes(side_inches(len(values)), 2.5)
    size = float(np.interp(len(values), [30, 1000], [6, 2]))
    ax.plot(values, "o", color=_BLUE, markersize=size, clip_on=False, rasterized=len(values) > 5000)
    lowest = np.nanmin(values, initial=0.95)
    ax.set(ylim=(max(0, lowest - 0.1 * (1 - lowest)), 1), ylabel="accuracy")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    _number_columns(ax, len(values))
    return ax


def plot_calibration(calibration: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw how often answers were right against the probability that they were given.

    Parameters
    ----------
    calibration : array-like of shape (n_bins, 3)
        Each bin's rows, mean probability and accuracy, such as ``Assessment.calibration``.
    ax : matplotlib.axes.Axes, optional
    """
    counts, probability, accuracy = np.asarray(calibration, dtype=float).T
    ax = ax or _new_axes(3, 3.5)
    ax.plot([0, 1], [0, 1], color="#9aa5b1", linestyle="--", linewidth=1)
    # Where the accuracy of so many rows would mostly fall, were the probabilities right.
    chance = 2 * np.sqrt(probability * (1 - probability) / counts)
    ax.vlines(probability, probability - chance, probability + chance, "#d9dee4", linewidth=6)
    areas = 12 + 220 * counts / counts.sum()
    ax.scatter(probability, accuracy, areas, color=_BLUE, clip_on=False, zorder=3)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="probability of the answer", ylabel="answers right")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _new_axes(width: float, height: float) -> Axes:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width + 1.5, height + 1), layout="constrained").add_subplot()


def _reordered(square: ArrayLike, order: ArrayLike | None) -> tuple[Array, Array]:
    values = np.asarray(square, dtype=float)
    if values.ndim != 2 or len(values) != values.shape[1]:
        raise ValueError(f"Pass a square matrix with a row per class, not of shape {values.shape}.")
    order = np.arange(len(values)) if order is None else np.asarray(order)
    return values[np.ix_(order, order)], order


def _name_ticks(axis: Axis, labels: Any, order: Array) -> list[str]:
    labels = range(len(order)) if labels is None else list(labels)
    if len(labels) != len(order):
        raise ValueError(
            f"There are {len(labels)} labels for {len(order)} rows. Pass one for each."
        )
    places = np.arange(0, len(order), -(-len(order) // _MAX_NAMED))
    names = [plot_text(labels[row]) for row in order[places]]
    axis.set_ticks(places, names, fontsize=np.interp(len(names), [20, 100], [10, 7.5]))
    axis.set_tick_params(length=0)
    return names


def _name_both_axes(ax: Axes, labels: Any, order: Array) -> None:
    _name_ticks(ax.yaxis, labels, order)
    names = _name_ticks(ax.xaxis, labels, order)
    if max(map(len, names)) > (2 if len(names) <= _MAX_ANNOTATED else 1):
        ax.tick_params(axis="x", labelrotation=90)


def _number_columns(ax: Axes, n_columns: int) -> None:
    ax.set(xlabel="column", xlim=(-0.5, n_columns - 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _colour_bar(image: Any, label: str, **options: Any) -> None:
    width = 0.15 / side_inches(len(image.get_array()))
    beside = image.axes.inset_axes([1 + width, 0, width, 1])
    image.axes.figure.colorbar(image, cax=beside, label=label, **options)


def _annotate(image: Any, values: Array, shown: Array, pattern: str) -> None:
    dark = image.to_rgba(image.get_array())[..., :3].mean(axis=-1) < 0.55
    texts = {(row, col): pattern.format(values[row, col]) for row, col in np.argwhere(shown)}
    cell_points = 72 * side_inches(len(values)) / len(values)
    size = min(9, 1.3 * cell_points / max(map(len, texts.values()), default=1))
    for (row, column), text in texts.items():
        colour = "white" if dark[row, column] else "black"
        image.axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
