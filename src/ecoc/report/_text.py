"""Users' text on plots."""

from ecoc._output import printable

_MAX_LENGTH = 32


def plot_text(value: object) -> str:
    """Return a short line that matplotlib draws as typed, never as a formula."""
    text = printable(value)
    if len(text) > _MAX_LENGTH:  # Long names often differ only at one end, so both are kept.
        text = f"{text[: _MAX_LENGTH // 2]}…{text[1 - _MAX_LENGTH // 2 :]}"
    return text.replace("$", r"\$")
