"""Run a command in the project's locked environment, setting that up first if need be.

Needs only Python and pip: ``python run.py ecoc demo``, ``python run.py pytest``.
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PRIVATE_UV = ROOT / ".uv"


def find_uv() -> str | None:
    return shutil.which("uv", path=PRIVATE_UV / "bin") or shutil.which("uv")


if __name__ == "__main__":
    if find_uv() is None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(PRIVATE_UV)]
        subprocess.run([*pip, "uv"], check=True)
    uv_run = [str(find_uv()), "run", "--frozen", "--project", str(ROOT)]
    try:
        sys.exit(subprocess.call([*uv_run, *sys.argv[1:]]))
    except KeyboardInterrupt:
        sys.exit(130)
