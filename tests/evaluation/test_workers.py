import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from support.comparisons import assert_same_figures, small_compare

psutil = pytest.importorskip("psutil")

OWN = """
import os, pathlib, time
import numpy as np

def crashes(X, y):
    if X.shape[1] == 4:
        os._exit(9)
    return 2 * np.eye(3) - 1

def hangs(X, y):
    pathlib.Path("started").touch()
    time.sleep(300)
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return tmp_path / "own.py"


def test_a_method_that_crashes_its_process_fails_alone(own):
    options = {"datasets": ["iris", "wine"], "learners": "tree", "cv": 2}
    result = small_compare(codes=[f"own={own}:crashes", "ova"], n_jobs=2, **options)
    failed = result.folds.query("status == 'failed'")
    assert failed[["dataset", "code"]].to_numpy().tolist() == [["iris", "own"]] * 2
    assert failed["error"].str.contains("crashed").all()
    assert_same_figures(result.select(code="ova"), small_compare(**options))


def test_workers_do_not_outlive_a_killed_command(own):
    arguments = ["compare", "iris", "--codes", "own.py:hangs", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "ecoc", *arguments], cwd=own.parent) as command:
        while command.poll() is None and not (own.parent / "started").exists():
            time.sleep(0.1)
        children = psutil.Process(command.pid).children(recursive=True)
        command.kill()

    def is_running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while (alive := list(filter(is_running, children))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for child in alive:
        child.kill()
    assert children
    assert not alive


def test_a_function_that_cannot_be_sent_to_workers_runs_here():
    lock = threading.Lock()

    def locked(X, y):
        with lock:
            return 2 * np.eye(3) - 1

    assert set(small_compare(codes=locked, n_jobs="auto").folds["status"]) == {"ok"}
