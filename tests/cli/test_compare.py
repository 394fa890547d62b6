import signal
import subprocess
import sys

import pandas as pd
import pytest
from support.commands import refusal, run
from support.comparisons import LoggingCode, assert_same_figures, small_compare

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


def test_the_same_command_resumes_after_a_kill_and_after_ctrl_c(tmp_path):
    code = LoggingCode(tmp_path)
    grid = ["--codes", code.spec, "--learners", "tree", "--cv", "6", "--no-baselines"]
    command = ["compare", "iris", "--jobs", "1", *grid, "--out", str(tmp_path / "out")]
    code.stop_at(3, "kill")
    killed = subprocess.run([sys.executable, "-m", "ecoc", *command], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    code.calls()
    code.stop_at(2, "interrupt")
    status, _, err = run(*command)
    assert status == 130
    assert "the same command resumes" in err
    code.calls()
    assert "Resuming: 3 of 6 fits" in run(*command).err
    assert len(code.calls()) == 3
    unbroken = small_compare(codes=code.spec, learners="tree", cv=6)
    assert_same_figures(Comparison.load(tmp_path / "out"), unbroken)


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
    ],
)
def test_refusals(arguments, message, tmp_path):
    assert message in refusal("compare", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
