"""The critical-difference diagram, and the paper's illustration of HECOC."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import leaves_list

from ecoc.evaluation import Ranking, five_gaussians
from ecoc.report._plots import plot_code_book, plot_separability, plot_tree
from ecoc.report._text import plot_text

#: In rows of names: the room for each bar.
_BAR_SPACING = 0.4


def diagram(ranking: Ranking, title: str = "") -> Figure:
    """Return `plot_critical_difference` as a figure to be saved with a tight bounding box."""
    figure = Figure(figsize=_axes_inches(ranking))
    plot_critical_difference(ranking, ax=figure.add_axes((0, 0, 1, 1))).set_title(_name(title))
    return figure


def _axes_inches(ranking: Ranking) -> tuple[float, float]:
    rows = len(ranking.mean_ranks) / 2 + _BAR_SPACING * len(ranking.groups()) + 3
    return 5.0, 0.24 * rows


def plot_critical_difference(ranking: Ranking, *, ax: Axes | None = None) -> Axes:
    """Draw Demšar's diagram: methods by mean rank, with a bar over those that do not differ.

    Parameters
    ----------
    ranking : Ranking
        From ``Comparison.ranking()``.
    ax : matplotlib.axes.Axes, optional
    """
    if ax is None:
        from matplotlib import pyplot

        width, height = _axes_inches(ranking)
        ax = pyplot.figure(figsize=(width + 4, height + 1), layout="constrained").add_subplot()
    ranks, groups = ranking.mean_ranks.to_numpy(), ranking.groups()
    k = len(ranks)
    for level, (first, last) in enumerate(groups, start=1):
        y = _BAR_SPACING * level
        ax.plot(ranks[[first, last]], [y, y], color="C0", lw=3.5, zorder=3, clip_on=False)

    top = _BAR_SPACING * len(groups) + 1
    for place, (name, rank) in enumerate(ranking.mean_ranks.items()):
        on_left = place < k / 2
        y = top + (place if on_left else k - 1 - place)
        edge = 1 - 0.03 * k if on_left else 1.03 * k
        ax.plot([rank, rank, edge], [0, y, y], color="black", lw=0.7, clip_on=False)
        text = f"{_name(name)} ({rank:.2f})"
        side, gap = ("right", -0.01 * k) if on_left else ("left", 0.01 * k)
        ax.text(edge + gap, y, text, ha=side, va="center", fontsize=9)

    bottom = top + k / 2 + 0.8
    end = 1 + ranking.critical_difference
    ax.plot([1, min(end, k)], [bottom, bottom], color="black", marker="|", lw=1, clip_on=False)
    caption = f"critical difference {ranking.critical_difference:.2f}"
    ax.text(1, bottom + 0.4, caption + ", past the scale" * (end > k), va="top", fontsize=9)
    ax.set(xlim=(1, k), ylim=(bottom + 1, 0), yticks=[], xlabel="mean rank")
    ax.xaxis.set(
        ticks_position="top", label_position="top", major_locator=MaxNLocator(integer=True)
    )
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    return ax


def _name(name: str) -> str:
    """Shorten the names of a method's code, learner and decoder one by one."""
    return ", ".join(map(plot_text, name.split(", ")))


def illustration() -> Figure:
    """Draw five Gaussian classes with their balls, then HECOC's matrix, tree and code for them."""
    X, y, design = five_gaussians()
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    points, matrix, tree, code = figure.subplots(2, 2, height_ratios=[3, 2]).flat
    grid = np.meshgrid(*np.linspace(X.min(axis=0) - 0.7, X.max(axis=0) + 0.7, 160).T)
    for index, (label, ball) in enumerate(zip(design.classes_, design.balls_, strict=True)):
        inside = ball.decision_function(np.column_stack([axis.ravel() for axis in grid]))
        points.contour(*grid, inside.reshape(grid[0].shape), [0], colors=f"C{index}", linewidths=1)
        points.scatter(*X[y == label].T, s=8, color=f"C{index}", label=f"class {label}")
    points.set(aspect="equal", title="Five classes and their SVDD balls")
    points.legend(loc="lower right", fontsize=8, ncols=2, frameon=False)
    plot_separability(design.separability_, design.classes_, ax=matrix).set_title("Separability")
    plot_tree(design.linkage_, design.classes_, ax=tree).set_title("Class tree")
    order = leaves_list(design.linkage_)
    plot_code_book(design.code_book_, design.classes_, order=order, ax=code).set_title("Code")
    return figure
