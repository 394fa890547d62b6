import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from ecoc import report
from ecoc.report._text import plot_text

LINKAGE = [[0, 2, 0.1, 2], [1, 3, 0.2, 3]]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_the_tree_joins_the_rows_of_sibling_classes(ax):
    assert report.plot_tree(LINKAGE, list("abc"), ax=ax) is ax
    assert names(ax.yaxis) == ["b", "a", "c"]
    first, root = ax.collections[0].get_segments()
    assert_allclose(first[:, 1], [1, 1, 2, 2])
    assert_allclose(root, [[0, 0], [2, 0], [2, 1.5], [1, 1.5]])


def test_a_chain_of_two_thousand_classes_draws_with_fewer_names(ax):
    chain = [[leaf, 2000 + leaf - 2 if leaf > 1 else 0, 1, leaf + 1] for leaf in range(1, 2000)]
    assert 50 < len(names(report.plot_tree(chain, ax=ax).yaxis)) <= 130


def test_the_tree_as_text():
    lines = report.tree_lines(LINKAGE, ["a", "b\x1b[2J", "c"])
    assert lines == ["┬─ b\\x1b[2J", "└─┬─ a", "  └─ c"]


def test_confusions_follow_their_labels_when_reordered(ax):
    report.plot_confusion([[3, 1, 0], [0, 2, 0], [0, 0, 0]], list("abc"), order=[1, 2, 0], ax=ax)
    assert names(ax.xaxis) == names(ax.yaxis) == ["b", "c", "a"]
    assert_allclose(ax.images[0].get_array().filled(0), [[1, 0, 0], [0, 0, 0], [0.25, 0, 0.75]])
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "2", (0, 2): "1", (2, 2): "3"}


def test_one_huge_separability_does_not_flatten_the_colours(ax):
    values = np.add.outer(np.arange(5.0), np.arange(5.0))
    values[0, 1] = values[1, 0] = 1e6
    assert report.plot_separability(values, ax=ax).images[0].norm.vmax < 20


def test_code_book_rows_follow_their_labels(ax):
    report.plot_code_book([[1, 0], [-1, 1], [-1, -1]], list("abc"), order=[2, 0, 1], ax=ax)
    assert names(ax.yaxis) == ["c", "a", "b"]
    assert_array_equal(ax.images[0].get_array(), [[-1, -1], [1, 0], [-1, 1]])


def test_every_known_column_accuracy_is_in_view(ax):
    low, high = report.plot_column_accuracy([0.6, np.nan, 1], ax=ax).get_ylim()
    assert 0.5 < low < 0.6 < high == 1


def test_labels_are_never_formulas(ax):
    report.plot_tree(LINKAGE, [r"$\nonsense{$", "$5 or $6", "x" * 99 + "1"], ax=ax)
    ax.figure.draw_without_rendering()
    assert plot_text("$5 or $6") == r"\$5 or \$6"
    assert plot_text("x" * 99 + "1") == "x" * 16 + "…" + "x" * 14 + "1"


def test_mismatched_input_is_named(ax):
    with pytest.raises(ValueError, match="2 labels for 3 rows"):
        report.plot_tree(LINKAGE, ["a", "b"], ax=ax)
    with pytest.raises(ValueError, match="square"):
        report.plot_confusion([[1, 2, 3]], ax=ax)
