import subprocess
import sys
import warnings

import pytest
from support.commands import refusal, run

import ecoc
from ecoc.cli.app import COMMANDS
from ecoc.cli.startup import postpone_import
from ecoc.cli.terminal import progress_bar


def fitting_does(monkeypatch, action):
    monkeypatch.setattr(ecoc.TableModel, "fit", lambda *_, **__: action())


def raising(error):
    def action():
        raise error

    return action


def test_help_lists_the_commands_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ecoc", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in COMMANDS)
    assert "numpy" not in done.stderr


def test_version_and_usage():
    assert run("--version").out == f"ecoc {ecoc.__version__}\n"
    assert "FILE" in refusal("fit")
    assert "--top" in refusal("predict", "a", "b", "--top", 0)


def test_any_error_is_one_line(monkeypatch):
    fitting_does(monkeypatch, raising(KeyError("x")))
    assert run("fit", "iris").err == "Error: KeyError: 'x' (set ECOC_DEBUG=1 to see where)\n"
    fitting_does(monkeypatch, raising(ValueError("two\nlines \x1b[2J")))
    assert run("fit", "iris")[::2] == (1, "Error: two lines \\x1b[2J\n")
    monkeypatch.setenv("ECOC_DEBUG", "1")
    with pytest.raises(ValueError, match="two"):
        run("fit", "iris")


def test_ctrl_c_and_a_closed_pipe_end_quietly(monkeypatch):
    fitting_does(monkeypatch, raising(KeyboardInterrupt()))
    assert run("fit", "iris")[::2] == (130, "")
    fitting_does(monkeypatch, raising(BrokenPipeError(32, "Broken pipe")))
    assert run("fit", "iris")[::2] == (1, "")


def test_a_warning_is_one_line_and_shown_once(monkeypatch):
    def warn():
        for _ in range(2):
            with warnings.catch_warnings():
                warnings.warn("careful", stacklevel=1)
        raise KeyboardInterrupt

    fitting_does(monkeypatch, warn)
    assert run("fit", "iris").err == "Warning: careful\n"


def test_the_bar_is_drawn_only_on_a_terminal(monkeypatch, capsys):
    for is_terminal in False, True:
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        with progress_bar() as progress:
            progress("[b]Tuning", 1, 2)
        assert ("[b]Tuning" in capsys.readouterr().err) == is_terminal


def test_fit_and_predict_leave_the_slowest_imports_out(tmp_path):
    model = tmp_path / "iris.ecoc"
    for arguments in ["fit", "iris", "-o", model], ["predict", model, "iris"]:
        command = [sys.executable, "-X", "importtime", "-m", "ecoc", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "scipy.stats." not in done.stderr
        assert "sklearn.metrics" not in done.stderr


def test_a_postponed_module_works_when_it_is_used(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    postpone_import("colorsys")
    import colorsys

    assert not hasattr(colorsys, "__file__")
    assert colorsys.rgb_to_hsv(1, 0, 0) == (0, 1, 1)
    assert hasattr(sys.modules["colorsys"], "__file__")
