import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.comparisons import LoggingCode, assert_same_figures, made_up, small_compare

import ecoc
from ecoc.evaluation import Comparison
from ecoc.evaluation.store import LOG
from ecoc.report.comparison import write_comparison

SAVED = sorted((Path(__file__).parent / "saved").iterdir())


@pytest.fixture
def code(tmp_path):
    return LoggingCode(tmp_path)


@pytest.fixture
def run(code, tmp_path):
    return lambda **options: small_compare(
        **{"codes": code.spec, "out": tmp_path / "out"} | options
    )


def test_an_interrupted_run_resumes_past_a_torn_line(code, run, tmp_path):
    code.stop_at(4, "interrupt")
    with pytest.raises(KeyboardInterrupt):
        run(cv=5)
    code.calls()
    log = tmp_path / "out" / LOG
    log.write_bytes(log.read_bytes()[:-20])
    resumed = run(cv=5)
    assert len(code.calls()) == 3
    pd.testing.assert_frame_equal(run(cv=5).folds, resumed.folds)
    assert not code.calls()
    assert_same_figures(resumed, run(cv=5, out=None))


def test_a_failed_fold_voids_the_mean_and_is_tried_again(code, run):
    code.stop_at(2, "fail")
    failed = run()
    assert failed.folds["status"].tolist() == ["ok", "failed", "ok"]
    assert failed.scores().isna().all(axis=None)
    code.calls()
    assert set(run().folds["status"]) == {"ok"}
    assert len(code.calls()) == 1


def test_nothing_changed_is_served_from_the_store(code, run, monkeypatch):
    iris = ecoc.load_dataset("iris")
    nudged = iris.X.copy()
    nudged.iloc[70, 2] += 0.1
    run(cv=2)
    code.calls()
    for change in [
        {"datasets": {"iris": (nudged, iris.y)}},
        {"datasets": {"iris": (iris.X, iris.y[::-1])}},
        {"learners": {"logistic": "logistic:C=2"}},
        {"decoders": {"likelihood": "hamming"}},
        {"random_state": 1},
        {"cv": 3},
        {"tune": True},
    ]:
        run(**{"cv": 2} | change)
        assert len(code.calls()) >= 2, change
    code.path.write_text(code.path.read_text().replace("2 * np.eye", "2.0 * np.eye"))
    run(cv=2)
    assert len(code.calls()) == 2
    monkeypatch.setattr("ecoc.evaluation.runner.__version__", "99")
    run(cv=2)
    assert len(code.calls()) == 2


def test_a_larger_grid_fits_only_what_is_new(code, run):
    run()
    code.calls()
    assert len(run(codes=["ovo", code.spec], repeats=2).folds) == 12
    assert len(code.calls()) == 3


def test_someone_elses_files_are_not_replaced(tmp_path):
    (tmp_path / "folds.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"holds a folds\.csv"):
        small_compare(out=tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        small_compare(out=tmp_path / "folds.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_names_come_back_as_typed_and_are_no_formulas_in_a_spreadsheet(tmp_path):
    comparison = made_up(["=SUM(A1)", "NA", "007"], ["ovo", "None"])
    comparison.save(tmp_path)
    loaded = Comparison.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.folds, comparison.folds, check_exact=True)
    assert loaded.settings == comparison.settings
    for name in "folds.csv", "summary.csv":
        assert pd.read_csv(tmp_path / name)["dataset"][0] == "'=SUM(A1)"


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: folder.name)
def test_the_folders_of_earlier_releases_open(folder, tmp_path):
    """Each was written by ``ecoc.compare(["iris", "wine"], codes=["hecoc", "ovo"], cv=2, out=)``.

    Add one for each new format, and never rewrite those of a released one.
    """
    copy = shutil.copytree(folder, tmp_path / "copy")
    comparison = Comparison.load(copy)
    written = pd.read_csv(copy / "summary.csv")
    figures = ["accuracy", "accuracy_margin", "length"]
    pd.testing.assert_frame_equal(comparison.summary()[figures], written[figures])
    assert "wine: 178 rows" in write_comparison(comparison, copy).read_text()
    assert set(small_compare(out=copy).folds["status"]) == {"ok"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"format_version": 2}), "later release"),
        ('{"format_version": 1, "sett', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_an_unreadable_folder_is_explained(content, message, tmp_path):
    (tmp_path / "comparison.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        Comparison.load(tmp_path)
