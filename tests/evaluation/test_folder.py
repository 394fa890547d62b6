import functools
import json
import operator
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.comparisons import (
    LoggingCode,
    assert_same_figures,
    made_up,
    small_compare,
    use_one_process,
)

import ecoc
from ecoc.evaluation import Comparison
from ecoc.evaluation._folder import LOG
from ecoc.report import write_comparison

SAVED = sorted((Path(__file__).parent / "saved").iterdir())


@pytest.fixture
def code(tmp_path, monkeypatch):
    use_one_process(monkeypatch)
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
    assert re.fullmatch(r"MemoryError: +\(mine\.py, line \d+\)", failed.folds["error"][1])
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
        {"calibrate": True},
        {"group": np.arange(150) // 2},
        {"sample_weight": np.arange(150) + 1},
    ]:
        run(**{"cv": 2} | change)
        assert len(code.calls()) >= 2, change
    code.path.write_text(code.path.read_text().replace("2 * np.eye", "2.0 * np.eye"))
    run(cv=2)
    assert len(code.calls()) == 2
    monkeypatch.setattr("ecoc.evaluation._compare.__version__", "99")
    run(cv=2)
    assert len(code.calls()) == 2


def test_a_larger_grid_fits_only_what_is_new(code, run):
    run()
    code.calls()
    assert len(run(codes=["ovo", code.spec], repeats=2).folds) == 12
    assert len(code.calls()) == 3


def test_a_function_passed_in_python_is_never_served_stale(run):
    def own(X, y):
        return np.tile(2 * np.eye(3) - 1, len(runs))

    runs, notes = [], []
    for length in 3, 6:
        runs.append(None)
        result = run(codes=[own, "ovo"], on_note=notes.append)
        assert result.scores("length")["own"].item() == length
    assert "Resuming: 3 of 6" in notes[1]
    assert "fits own afresh" in notes[2]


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
def test_the_folders_of_earlier_releases_open_whole(folder, tmp_path):
    """Add some for each new format, and never rewrite those of a released one."""
    comparison = Comparison.load(folder)
    stored = json.loads((folder / "comparison.json").read_bytes())
    for name, cells in stored["folds"].items():
        assert comparison.folds[name].replace({np.nan: None}).tolist() == cells
    for name, facts in stored["settings"].pop("datasets").items():
        assert comparison.settings["datasets"][name].items() >= facts.items()
    assert comparison.settings.items() >= stored["settings"].items()
    written = pd.read_csv(folder / "summary.csv").loc[:, "accuracy":"failed_folds"]
    pd.testing.assert_frame_equal(comparison.summary()[written.columns], written)

    comparison.save(tmp_path)
    pd.testing.assert_frame_equal(Comparison.load(tmp_path).folds, comparison.folds)
    assert " classes, " in write_comparison(comparison, tmp_path).read_text("utf-8")
    assert "accuracy" in comparison._repr_html_()


def test_a_run_in_a_folder_of_format_1_keeps_its_results(tmp_path):
    copy = shutil.copytree(SAVED[0], tmp_path / "copy")
    with pytest.warns(UserWarning, match="earlier release.*format-1"):
        first = small_compare(out=copy)
    pd.testing.assert_frame_equal(small_compare(out=copy).folds, first.folds)
    for file in SAVED[0].iterdir():
        assert (copy / "format-1" / file.name).read_bytes() == file.read_bytes()


def fields_of(content, path=()):
    for key, value in content.items() if isinstance(content, dict) else enumerate(content[:1]):
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from fields_of(value, (*path, key))


def test_any_field_of_the_wrong_type_is_refused_by_name(tmp_path):
    made_up(["one"], ["ovo"]).save(tmp_path)
    file = tmp_path / "comparison.json"
    text = file.read_text()
    paths = list(fields_of(json.loads(text)))
    assert len(paths) > 70
    for *parents, key in paths:
        content = json.loads(text)
        functools.reduce(operator.getitem, parents, content)[key] = [[None]]
        file.write_text(json.dumps(content))
        with pytest.raises(ValueError, match="damaged.*" + "".join(parents[-1:])):
            Comparison.load(tmp_path)


def test_what_could_not_be_opened_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match=r"settings\.seed"):
        Comparison(made_up(["one"], ["ovo"]).folds, {}).save(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"format_version": 3}), "later release"),
        ('{"format_version": 1, "sett', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_an_unreadable_folder_is_explained(content, message, tmp_path):
    (tmp_path / "comparison.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        Comparison.load(tmp_path)
