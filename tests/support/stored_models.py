"""The model files kept from every format version, each beside rows and the answers to them.

They are never remade. To write those that the present version lacks:

    PYTHONPATH=tests python -m support.stored_models
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from support.specimens import responses, specimens

import ecoc
from ecoc.persistence._upgrade import FORMAT_VERSION

SAVED = Path(__file__).parents[1] / "persistence" / "saved"
CURRENT = SAVED / f"version-{FORMAT_VERSION}"


def stored_rows(path):
    rows = json.loads(path.with_suffix(".json").read_text())["rows"]
    return pd.DataFrame(rows) if isinstance(rows, dict) else np.array(rows)


def stored_responses(path):
    return json.loads(path.with_suffix(".json").read_text())["responses"]


def write_missing_files():
    CURRENT.mkdir(parents=True, exist_ok=True)
    for name, make in specimens().items():
        if not (path := CURRENT / f"{name}.ecoc").exists():
            model, rows = make()
            rows = rows.toarray() if sparse.issparse(rows) else rows
            plain = rows.to_dict("list") if isinstance(rows, pd.DataFrame) else rows.tolist()
            record = {"rows": plain, "responses": responses(model, rows)}
            path.with_suffix(".json").write_text(json.dumps(record, default=str) + "\n")
            ecoc.save(model, path)
            print("Wrote", path)


if __name__ == "__main__":
    write_missing_files()
