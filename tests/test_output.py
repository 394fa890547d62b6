import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecoc._output import atomic_write, check_output, printable, spreadsheet_safe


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


def test_unusable_outputs_are_refused(tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        check_output(tmp_path / "absent" / "out")


def test_only_formulas_gain_an_apostrophe():
    for formula in "=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1":
        assert spreadsheet_safe(formula) == "'" + formula
    for harmless in "-1", "+2.5e3", "-", "A-", "a=b", "", -3:
        assert spreadsheet_safe(harmless) == harmless


@given(st.text())
def test_printable_text_is_one_line_without_escapes(text):
    shown = printable(f"\x1b[2J{text}é")
    assert len(shown.splitlines()) == 1
    assert "\x1b" not in shown
    assert shown.endswith("é")
