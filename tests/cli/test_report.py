import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.commands import refusal, run

import ecoc
from ecoc.report import model_page

LABELS = ["<b>x</b>", "$a$ & \x07", "日本"]
y = np.repeat(LABELS, 20)
X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 1, 9], 20)[:, None]


def figures(page):
    """Map each figure's description to the texts in it."""
    found = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', page)
    assert len(found) == page.count("<img")
    return {
        alt: set(ElementTree.fromstring(base64.b64decode(svg)).itertext()) for svg, alt in found
    }


@pytest.fixture(scope="module")
def model():
    return ecoc.TableModel(code="ovo", tune=False).fit(pd.DataFrame(X, columns=["u", "v"]), y)


def test_the_page_holds_every_figure_and_keeps_labels_as_text(model, tmp_path):
    ecoc.save(model, tmp_path / "m.ecoc")
    assert run("report", tmp_path / "m.ecoc").status == 0
    page = (tmp_path / "m.html").read_text(encoding="utf-8")

    drawn = figures(page)
    assert len(drawn) == 6
    for name in ["Class tree", "Code book", "Confusion matrix"]:
        assert {"<b>x</b>", "$a$ & \\x07", "日本"} <= drawn[name]
    assert f"{model.assessment_.accuracy:.1%}" in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert not re.search(r"<b>x|<script|href=|url\(|https?:", page)
    assert page == model_page(model, title="m.ecoc")


def test_a_bare_classifier_shows_what_it_holds():
    page = model_page(ecoc.ECOCClassifier(code="ova").fit(X, y == LABELS[0]))
    assert set(figures(page)) == {"Code book"}


def test_refusals_leave_files_alone(tmp_path):
    path, page = tmp_path / "m.ecoc", tmp_path / "old.html"
    ecoc.save(ecoc.SVDD().fit(X), path)
    saved = path.read_bytes()
    page.write_text("old")
    assert "also an input" in refusal("report", path, "-o", path)
    assert "no code to report" in refusal("report", path, "-o", page)
    assert "absent" in refusal("report", tmp_path / "absent", "-o", page)
    assert (path.read_bytes(), page.read_text()) == (saved, "old")
