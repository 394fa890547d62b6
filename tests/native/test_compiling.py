"""Compiling and its cache, in fresh processes, on a function that takes no time to compile."""

import os
import subprocess
import sys

import pytest

MODULE = """
import logging, signal, sys
import numpy as np
from ecoc._native.compiling import compiled_loop

logging.basicConfig(level=logging.INFO, stream=sys.stdout)

def first(values):
    return values[0]

first.__module__, sys.modules["ecoc.trial"] = "ecoc.trial", sys.modules[__name__]
first = compiled_loop(first)
{before}
print("got", first(np.arange(3, 6)))
"""


@pytest.fixture
def run(tmp_path):
    def run(before="", **variables):
        script = tmp_path / "script.py"
        if not script.exists():
            script.write_text(MODULE.format(before=before))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        return subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, text=True
        )

    return run


def test_a_damaged_cache_file_is_a_miss_and_is_replaced(run, tmp_path):
    assert "Compiling" in run().stdout
    for pattern, kept in (("*.nbi", 0), ("*.nbc", 300)):
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[:kept])
        output = run().stdout
        assert "Compiling" in output
        assert "got 3" in output
    assert run().stdout == "got 3\n"


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_cache_that_cannot_be_written_is_done_without(run):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert "got 3" in run(full_disk).stdout


def test_disabling_the_compiler_is_refused_by_name(run):
    assert "cannot run with NUMBA_DISABLE_JIT" in run(NUMBA_DISABLE_JIT="1").stderr


SWALLOW = """
from numba.core import event

class Swallower(event.Listener):
    def on_start(self, _):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            pass

    def on_end(self, _):
        pass

event.register("numba:run_pass", Swallower())
"""


def test_ctrl_c_while_compiling_is_not_lost_in_code_that_drops_exceptions(run):
    result = run(SWALLOW)
    assert "KeyboardInterrupt" in result.stderr
    assert "got" not in result.stdout
