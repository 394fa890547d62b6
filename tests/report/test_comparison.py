import io
import re
import shutil
import subprocess

import pandas as pd
import pytest
from matplotlib.figure import Figure
from rich.console import Console
from support.comparisons import made_up

from ecoc.evaluation._statistics import friedman
from ecoc.report import _comparison_tables as tables
from ecoc.report import plot_critical_difference, print_comparison, write_comparison
from ecoc.report._latex import latex_document, latex_text
from ecoc.report._text_table import TextTable

AWKWARD = ["<b>x</b>", "[red]a_b & 5% $x$", "*\\input{x}#^~", "\x1b[2J\n", 'Þé中"`--|']


@pytest.fixture(scope="module")
def awkward():
    comparison = made_up(AWKWARD, AWKWARD)
    comparison.folds.loc[0, ["status", "error"]] = "failed", "ValueError: " + " ".join(AWKWARD) * 3
    comparison.folds.loc[5, "unconverged"] = 7
    return comparison


@pytest.fixture(scope="module")
def folder(awkward, tmp_path_factory):
    with pytest.warns(UserWarning, match="Glyph"):
        return write_comparison(awkward, tmp_path_factory.mktemp("report")).parent


def test_the_terminal_shows_names_as_text_and_says_what_went_wrong(awkward):
    screen = io.StringIO()
    print_comparison(awkward, console=Console(file=screen, width=200))
    text = screen.getvalue()
    assert "\x1b" not in text
    for expected in *AWKWARD[:3], "Nadeau-Bengio", "Friedman", "Holm", "failed", "did not converge":
        assert expected in text


def test_a_console_in_cp1252_gets_escapes_for_what_it_lacks(awkward):
    screen = io.TextIOWrapper(io.BytesIO(), "cp1252")
    print_comparison(awkward, console=Console(file=screen))
    assert "Þé\\u4e2d".encode("cp1252") in screen.buffer.getvalue()


def test_the_page_is_self_contained_and_escaped(folder):
    page = (folder / "report.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 1
    assert "href=" not in page
    assert (folder / "critical-difference.pdf").read_bytes().startswith(b"%PDF")


def test_a_diagram_from_an_earlier_run_does_not_stay(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    page = write_comparison(made_up(["only"], ["ovo", "ova"]), copy)
    assert "Friedman's test needs" in page.read_text()
    assert not (copy / "critical-difference.pdf").exists()


def test_latex_escapes():
    assert latex_text("[a_b] 5% \\x 中é") == (
        r"{[}a\_b] 5\% \textbackslash{}x \textless{}U+4E2D\textgreater{}é"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(folder):
    letters = [chr(point) for point in range(256)]
    long = TextTable("Long", "".join(letters), pd.DataFrame({"a": letters, "b": letters}))
    short = TextTable("Short", "", long.cells[:30])
    (folder / "many.tex").write_text(latex_document([long, *[short] * 60], []), encoding="utf-8")
    for name in "tables.tex", "many.tex":
        command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-draftmode", name]
        done = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=120)
        assert done.returncode == 0, done.stdout[-1000:]


def test_cells_hold_the_figures_and_the_best_is_bold():
    comparison = made_up(["one", "two"], ["a", "b"])
    comparison.folds["accuracy"] = [0.9, 0.8, 0.5, 0.5, 0.7, 0.7, 0.7, 0.7]
    accuracy, wins, wilcoxon = tables.panel_tables("All", comparison, "accuracy")
    assert list(accuracy.rows()) == [
        [("one", False), ("85.00 ± 63.53", True), ("50.00 ± 0.00", False)],  # t(1) = 12.706
        [("two", False), ("70.00 ± 0.00", True), ("70.00 ± 0.00", True)],
    ]
    assert wins.cells.to_numpy().tolist() == [["a", "-", "1/1/0"], ["b", "0/1/1", "-"]]
    assert wilcoxon.cells.to_numpy().tolist() == [["a", "-", "1"], ["b", "1", "-"]]


def test_a_control_is_what_the_ranking_tests_against():
    comparison, screen = made_up(list("uvwxyz"), ["a", "b", "mine"]), io.StringIO()
    comparison.folds["accuracy"] = comparison.folds["code"].map({"a": 0.9, "b": 0.7, "mine": 0.8})
    print_comparison(comparison, control="mine", console=Console(file=screen))
    assert re.search(r"^b .* 0/0/6 +0.031 +0.062$", screen.getvalue(), re.M)  # 2 / 2**6, twice.
    with pytest.raises(ValueError, match="'a', 'b', 'mine'"):
        print_comparison(comparison, control="main")


def test_many_methods_are_split_into_panels_of_the_part_that_varies_most():
    panels = tables.panels(made_up(["one"], ["a", "b"], decoders=list("uvwxyz")))
    assert list(panels) == ["a, svm", "b, svm"]
    assert list(panels["a, svm"].scores()) == list("uvwxyz")


def test_the_diagram_joins_the_methods_that_do_not_differ():
    ranking = friedman(pd.DataFrame([[3, 2, 1]] * 5, columns=["a", "b", "c"]))
    ax = plot_critical_difference(ranking, ax=Figure().add_subplot())
    bars = [line.get_xdata().tolist() for line in ax.lines if line.get_linewidth() > 2]
    assert bars == [[1, 2], [2, 3]]
    assert [text.get_text().strip() for text in ax.texts] == [
        "a (1.00)",
        "b (2.00)",
        "c (3.00)",
        "critical difference 1.48",
    ]
