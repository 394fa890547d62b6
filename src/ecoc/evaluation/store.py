"""The results folder, and the log of finished folds from which a run resumes."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ecoc._output import FilePath, check_output

LOG = "finished-folds.jsonl"
#: What a comparison and its report write beside the log.
_OUTPUTS = [
    "comparison.json",
    "folds.csv",
    "summary.csv",
    "report.html",
    "tables.tex",
    "critical-difference.pdf",
    "claims.md",
    "illustration.pdf",
]


def claim_folder(folder: FilePath) -> Path:
    """Make a results folder, unless writing there would replace a file of someone else's."""
    path = Path(folder)
    if path.is_file():
        raise ValueError(f"The output {folder} is a file. Name a folder.")
    if not (path / LOG).exists():
        if taken := [name for name in _OUTPUTS if (path / name).exists()]:
            raise ValueError(
                f"{folder} holds a {taken[0]} but no earlier comparison. Name another folder."
            )
        path.mkdir(parents=True, exist_ok=True)
        (path / LOG).touch()
    check_output(path / LOG)
    return path


class Store:
    """Figures by key. With a folder, each is on disk as soon as it is added.

    A key is a digest of all that the figures depend on, so nothing stored is ever out of date.
    """

    def __init__(self, folder: FilePath | None) -> None:
        self.log = None if folder is None else claim_folder(folder) / LOG
        self.figures: dict[str, dict[str, Any]] = {}
        for line in self.log.read_bytes().splitlines() if self.log else ():
            with suppress(ValueError, TypeError):  # A line that a kill cut short is done again.
                self.figures.update(json.loads(line))

    def __getitem__(self, key: str) -> dict[str, Any]:
        return self.figures[key]

    def has(self, keys: Iterable[str]) -> bool:
        return all(key in self.figures for key in keys)

    def add(self, figures: dict[str, dict[str, Any]]) -> None:
        """Remember figures. Failures are left off the disk, so that a later run tries again."""
        self.figures.update(figures)
        finished = {key: row for key, row in figures.items() if "error" not in row}
        if self.log and finished:
            with self.log.open("ab") as file:
                # The line break comes first, to end any line that was cut short.
                file.write(b"\n" + json.dumps(finished).encode())
