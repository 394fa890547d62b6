import io
import logging
import os
import queue
import re
import subprocess
import sys
import warnings
from unittest import mock

import pytest
from support.commands import refusal, run

import ecoc
from ecoc.cli import _terminal as terminal
from ecoc.cli import main
from ecoc.cli._app import COMMANDS
from ecoc.cli._terminal import progress_bar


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


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    status, out, err = run(name, "--help")
    assert (status, err) == (0, "")
    assert f"ecoc {name} [OPTIONS]" in out
    assert run(name, "-h").out == out


def test_without_a_command_the_help_is_shown():
    assert run() == (2, "", run("--help").out)


def parsed(monkeypatch, name, *arguments):
    with monkeypatch.context() as patch:
        patch.setattr(f"ecoc.cli._{name}.{name}", command := mock.Mock(__doc__=""))
        assert run(name, *arguments).status == 0
    return command.call_args.kwargs


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("predict m", {"model": "m", "file": "-", "output": None, "top": 1, "header": None}),
        ("predict m --top 2 f --no-header", {"file": "f", "top": 2, "header": False}),
        ("predict -o - m - --top=3", {"file": "-", "output": "-", "top": 3}),
        ("predict -oa=b.csv -- -m --top", {"model": "-m", "file": "--top", "output": "a=b.csv"}),
        ("predict m --sep = -o -a=b --sheet=", {"sep": "=", "output": "-a=b", "sheet": ""}),
        ("fit f --drop -a --drop=b --drop --help", {"drop": ["-a", "b", "--help"], "tune": True}),
        ("fit f --target -1 --reject -1e-3", {"target": "-1", "reject": -0.001}),
        ("fit @f --tune --no-tune --code a --code b", {"file": "@f", "tune": False, "code": "b"}),
        ("compare a --jobs -1 b --cv 3 c", {"data": ["a", "b", "c"], "jobs": -1, "cv": ["3"]}),
        ("compare --paper", {"data": [], "paper": True, "calibrate": None, "baselines": True}),
    ],
)
def test_spellings_of_a_command_line(monkeypatch, line, expected):
    found = parsed(monkeypatch, *line.split())
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("fti", "No such command: fti. Did you mean fit?"),
        ("--verison", "Did you mean --version?"),
        ("fit iris --bal", "No such option: --bal"),
        ("fit iris --taget=a", "No such option: --taget. Did you mean --target"),
        ("fit iris --target", "--target needs a value"),
        ("fit iris --json=yes", "--json"),
        ("fit iris --seed -1", "from 0 to 4294967295"),
        ("fit iris --seed 4294967296", "from 0 to 4294967295"),
        ("fit iris --seed x", "invalid integer value: 'x'"),
        ("fit iris wine", "wine"),
        ("update m f", "--output"),
        ("compare iris --rank-by speed", "macro_f1"),
        ("\x1b[2J", r"\x1b[2J"),
        ("fit iris \x1b[2J", r"\x1b[2J"),
        ("fit iris --\x1b[2J", r"\x1b[2J"),
    ],
)
def test_a_usage_error_says_what_is_wrong(line, reason):
    assert run(*line.split())[:2] == (2, "")
    assert reason in refusal(*line.split())


@pytest.mark.parametrize("line", ["--help", "inspect iris"])
def test_a_process_is_quiet_when_its_reader_has_left(line):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "ecoc", *line.split()]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, env=buffered)
    assert done.stderr == b""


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


def test_a_terminal_hears_that_a_first_run_is_compiling(monkeypatch, capsys):
    for is_terminal in False, True:
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        with terminal.compiling_announced():
            logging.getLogger("ecoc.compile").info("Compiling.")
        assert capsys.readouterr().err == "Compiling.\n" * is_terminal


def test_the_time_left_follows_the_pace_of_the_steps(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(terminal, "time", mock.Mock(monotonic=lambda: now[0]))
    work, found = terminal._Work(), []
    for now[0], done, total in (5, 0, 10), (25, 2, 10), (30, 2, 10), (999, 2, 10), (1000, 0, 4):
        work.update("Fitting", done, total)
        found.append(work.time_left())
    assert found == ["", "about 0:01:20 left", "about 0:01:15 left", "about 0:01:11 left", ""]


def test_a_long_piped_command_writes_plain_lines(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(terminal, "_FIRST_LINE", 0.01)
    monkeypatch.setattr(terminal, "note", lines.put)
    with progress_bar() as progress:
        progress("Fitting", 0, 9)
        progress("Fitting", 3, 9)
        while "3 of 9" not in (line := lines.get(timeout=60)):
            pass
    assert re.fullmatch(r"Fitting: 3 of 9, [\d:]+ so far, about [\d:]+ left", line)


def test_text_that_the_terminal_cannot_show_is_escaped(monkeypatch, tmp_path):
    (tmp_path / "данные.csv").write_text("a,class\n1.5,да\n2.5,нет\n", "utf-8")
    out = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", out)
    assert main(["inspect", str(tmp_path / "данные.csv")]) == 0
    terminal.console().print("я")
    assert rb"\u0434\u0430" in out.buffer.getvalue()
    assert rb"\u044f" in out.buffer.getvalue()
