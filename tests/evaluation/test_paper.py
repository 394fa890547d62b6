import numpy as np
import pytest
from support.commands import run
from support.comparisons import made_up

from ecoc.evaluation import _claims as claims
from ecoc.evaluation import _paper as paper


@pytest.mark.parametrize(("quick", "n_sets"), [(True, 9), (False, 16)])
def test_the_protocol(quick, n_sets, monkeypatch):
    monkeypatch.setattr(paper, "compare", lambda tables, **options: options)
    options = paper.compare_paper(quick=quick)
    assert list(options["cv"].values()) == ([10] * 10 + [5] * 6)[:n_sets]
    assert len(options["codes"]) == 8
    assert options["codes"]["hecoc-overlap"].separability == "overlap"


def test_the_command_writes_the_claims_and_the_illustration(monkeypatch, tmp_path):
    monkeypatch.setattr(paper, "DATASETS", ["iris"])
    monkeypatch.setattr(paper, "LEARNERS", ["poly-svm"])
    monkeypatch.setattr(paper, "DECODERS", ["attenuated-hamming"])
    status, out, _ = run("compare", "--paper", "--quick", "--jobs", 1, "--out", tmp_path)
    assert status == 0
    assert "Failed" not in out
    assert all(f"Claim ({claim})" in out for claim in "abcd")
    assert "| poly-svm | hecoc | 2.0 | 1.00x | 0 |" in (tmp_path / "claims.md").read_text()
    assert "equation 6" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "illustration.pdf").read_bytes().startswith(b"%PDF")


def test_the_illustration_has_hard_balls_and_merges_neighbours_first():
    X, y, design = paper.five_gaussians()
    for label, ball in zip(design.classes_, design.balls_, strict=True):
        assert (ball.predict(X[y == label]) == 1).all()
    assert np.sort(design.linkage_[:2, :2]).tolist() == [[0, 1], [2, 3]]
    assert design.code_book_.shape == (5, 4)


def test_the_claims_figures():
    comparison = made_up(list("abc"), paper.CODES, decoders=["attenuated-hamming"])
    folds = comparison.folds
    ours, dense = folds["code"] == "hecoc", folds["code"] == "dense"
    folds[["accuracy", "fit_time", "yule_q"]] = 0.8, 1.0, 0.5
    folds.loc[ours, "accuracy"] = np.repeat([0.9, 0.8, 0.4], 2)
    folds.loc[ours, "yule_q"] = np.repeat([np.nan, 0.1, 0.3], 2)
    folds.loc[dense, "fit_time"] = np.repeat([0.5, 2, 8], 2)
    folds.loc[dense, "min_distance"] = np.repeat([2, 3, 9], 2)

    assert claims.mean_accuracy(comparison).loc["svm", "hecoc"].item() == pytest.approx(0.7)
    standing = claims.accuracy_standing(comparison).iloc[0]
    assert standing[["best_alone", "best_tied", "mean_rank", "beats"]].tolist() == [1, 1, 4, ""]
    figures = claims.code_properties(comparison).loc["svm"]
    assert figures.loc["hecoc", "yule_q"] == pytest.approx(0.2)
    expected = {"fit_time": 2, "fit_time_slower": 2, "win": 2, "loss": 0, "correcting_sets": 2}
    assert figures.loc["dense", list(expected)].to_dict() == pytest.approx(expected)
