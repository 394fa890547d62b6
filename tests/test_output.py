import csv
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecoc._output import atomic_write, check_output, csv_cell, printable, spreadsheet_safe


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    def interrupted():
        with atomic_write(tmp_path / "out") as file:
            file.write(b"new")
            raise KeyboardInterrupt

    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    with atomic_write(tmp_path / "link", text=True) as file:
        file.write("é\n")
    assert (tmp_path / "private").read_bytes() == "é\n".encode()
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(tmp_path / "pipe") as file:
        file.write(b"rows")
    assert os.read(reader, 9) == b"rows"
    os.close(reader)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "all.csv"])
def test_what_the_shell_appends_to_keeps_its_earlier_lines(tmp_path, name):
    (tmp_path / "all.csv").write_text("old\n")
    code = f"from ecoc._output import *\nwith atomic_write({name!r}) as f: f.write(b'new')"
    with (tmp_path / "all.csv").open("a") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, cwd=tmp_path, check=True)
    assert (tmp_path / "all.csv").read_text() == "old\nnew"


@given(st.lists(st.text('a;=+@,"\t\r\n ', max_size=6), min_size=1, max_size=3))
def test_no_separator_makes_a_formula_of_a_cell(cells):
    line = ",".join(csv_cell(cell, is_first=not j) for j, cell in enumerate([*cells, "z"]))
    for sep in ",;\t":
        read = [cell for row in csv.reader(line.splitlines(True), delimiter=sep) for cell in row]
        assert not [cell for cell in read if cell.startswith(("=", "@"))]


def test_a_semicolon_is_quoted():
    assert csv_cell("a;=1+1", is_first=True) == '"a;=1+1"'
    assert csv_cell("a;-1;b") == '"a;-1;b"'


def test_unusable_outputs_are_refused(tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        check_output(tmp_path / "absent" / "out")


def test_only_formulas_gain_an_apostrophe():
    for formula in "=1+1", "+A1", "-2+3", "@SUM(A1)", "\tA1", " =1":
        assert spreadsheet_safe(formula) == "'" + formula
    for harmless in "-1", "+2.5e3", "-", "A-", "a=b", "", -3:
        assert spreadsheet_safe(harmless) == harmless


@given(st.text())
def test_printable_text_is_one_line_without_escapes(text):
    shown = printable(f"\x1b[2J{text}é")
    assert len(shown.splitlines()) == 1
    assert "\x1b" not in shown
    assert shown.endswith("é")
