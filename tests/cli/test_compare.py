import numpy as np
import pandas as pd
import pytest
from support.commands import refusal, run
from support.comparisons import (
    LoggingCode,
    assert_same_figures,
    blobs,
    small_compare,
    use_one_process,
)

from ecoc.evaluation import Comparison


def test_a_file_beside_a_bundled_set(tmp_path):
    path = tmp_path / "mine.csv"
    rows = [f"{row * 7 % 5 + 9 * (row % 3)};{'abc'[row % 3]}" for row in range(30)]
    path.write_text("\n".join(["size;class", *rows]))
    grid = ["--codes", "ovo,hecoc", "--learners", "svm:C=10,gamma=0.5", "--learners", "tree"]
    options = [
        "--jobs",
        1,
        "--cv",
        2,
        "--repeats",
        2,
        "--seed",
        7,
        "--out",
        tmp_path / "new" / "out",
    ]
    status, out, _ = run("compare", path, "iris", *grid, *options)
    assert status == 0
    assert "mine: 30 rows" in out
    assert "Ranking over 2 data sets" in out
    folder = options[-1]
    folds = pd.read_csv(folder / "folds.csv")
    assert len(folds) == 2 * (2 * 2 + 2) * 4
    assert set(folds["learner"]) == {"svm:C=10,gamma=0.5", "tree", "SVC", "multinomial"}
    settings = Comparison.load(folder).settings
    assert (settings["seed"], settings["repeats"]) == (7, 2)
    assert "C=10" in settings["learners"]["SVC"]
    for name in "report.html", "tables.tex":
        assert f"scikit-learn {settings['versions']['scikit-learn']}" in (folder / name).read_text()


def test_the_same_command_resumes_after_ctrl_c(tmp_path, monkeypatch):
    use_one_process(monkeypatch)
    code = LoggingCode(tmp_path)
    grid = ["--codes", code.spec, "--learners", "tree", "--cv", "6", "--no-baselines"]
    command = ["compare", "iris", "--jobs", "1", *grid, "--out", str(tmp_path / "out")]
    code.stop_at(4, "interrupt")
    status, _, err = run(*command)
    assert status == 130
    assert "the same command resumes" in err
    code.calls()
    assert "Resuming: 3 of 6 fits" in run(*command).err
    assert len(code.calls()) == 3
    unbroken = small_compare(codes=code.spec, learners="tree", cv=6)
    assert_same_figures(Comparison.load(tmp_path / "out"), unbroken)


@pytest.mark.parametrize(
    "targets", [["a.csv=three", "b=two"], ["three", "two"], ["two", "a=three"]], ids=" ".join
)
def test_each_data_set_has_its_own_target_and_folds(targets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = blobs([10, 10, 10])
    frame = pd.DataFrame(X).add_prefix("x").assign(three=y, two=np.arange(30) % 2)
    for name in "a.csv", "b.csv":
        frame.to_csv(name, index=False)
    options = [f"--target={target}" for target in targets]
    options += ["--cv=2", "--cv=vowel=official", "--cv=b=ShuffleSplit:n_splits=3", "--drop=x0"]
    options += ["--codes=ova", "--learners=logistic", "--no-baselines", "--jobs=1"]
    status, out, _ = run("compare", "a.csv", "vowel", "b.csv", *options, "--rank-by=log_loss")
    assert status == 0
    assert "a: 30 rows, 3 features, 3 classes, 2 folds" in out
    assert "vowel: 990 rows, 10 features, 11 classes, the official split" in out
    assert "b: 30 rows, 3 features, 2 classes, 3 splits by ShuffleSplit" in out
    assert "log loss ± t" in out


def test_one_failure_is_reported_and_total_failure_is_an_error(tmp_path):
    command = ["compare", "iris", "--codes", "ova", "--learners", "svm:C=-1", "--cv", 2]
    command += ["--jobs", 1, "--decoders", "hamming,likelihood"]
    status, out, _ = run(*command, "--out", tmp_path)
    assert status == 0
    assert "Failed" in out
    assert "hamming, likelihood" in out
    assert out.count("C must be a positive") == 1
    assert "Every method failed" in refusal(*command, "--no-baselines", "--out", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name some data"),
        (["iris", "--paper"], "--paper fixes"),
        (["iris", "--quick"], "Add --paper"),
        (["absent.csv"], "absent.csv"),
        (["iris", "--codes", "absent.py:f"], "absent.py"),
        (["iris", "--cv", 1], "2 or more"),
        (["iris", "--target", 1, "--target", 2], "given 2 times"),
        (["iris", "--cv", "iris=2", "--cv", "iris=3"], "both 2 and 3"),
    ],
)
def test_refusals(arguments, message, tmp_path):
    assert message in refusal("compare", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
