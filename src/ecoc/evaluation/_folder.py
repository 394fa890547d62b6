"""The results folder, and the log of finished fits from which a run resumes."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from ecoc._output import FilePath, check_output
from ecoc.evaluation._format import FORMAT_VERSION, Figures, check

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


def results_folder(folder: FilePath) -> Path:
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


class FitLog:
    """Figures by a digest of all that they depend on, so that none is ever out of date.

    With a folder, they are on disk as soon as they are added. Each line of the file is
    ``{"format_version": 2, "figures": {digest: Figures}}``.
    """

    def __init__(self, folder: FilePath | None) -> None:
        self.path = None if folder is None else results_folder(folder) / LOG
        self.figures: dict[str, Figures] = {}
        #: Where results of format 1 that were in the folder have been copied.
        self.set_aside: Path | None = None
        if self.path is not None:
            self._read(self.path)

    def add(self, figures: dict[str, Figures]) -> None:
        """Remember figures. Failures are left off the disk, so that a later run tries again."""
        self.figures.update(figures)
        finished = {key: row for key, row in figures.items() if "error" not in row}
        if self.path and finished:
            line = json.dumps({"format_version": FORMAT_VERSION, "figures": finished})
            with self.path.open("ab") as file:
                # The line break comes first, to end any line that was cut short.
                file.write(b"\n" + line.encode())

    def _read(self, path: Path) -> None:
        lines, versions = path.read_bytes().splitlines(), set()
        for line in lines:
            # A line that is damaged, as when a kill cuts it short, is simply fitted again.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                entry = json.loads(line)
                versions.add(int(entry.get("format_version", 1)))
                check(entry["figures"], dict[str, Figures], LOG)
                self.figures.update(entry["figures"])
        if max(versions, default=0) > FORMAT_VERSION:
            raise ValueError(
                f"{path.parent} was written by a later release. Upgrade ecoc, or name another "
                "folder."
            )
        if versions == {1}:
            # Its fits had other digests, so its results could not be rebuilt once replaced.
            self.set_aside = results_folder(path.parent / "format-1")
            for name in *_OUTPUTS, LOG:
                with suppress(FileNotFoundError):
                    shutil.copy2(path.parent / name, self.set_aside)
            path.write_text(json.dumps({"format_version": FORMAT_VERSION, "figures": {}}))
