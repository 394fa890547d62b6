"""A saved model opens in every later release, and answers as it did.

The files in saved/ are never remade. After raising the format version, or adding a code, a decoder
or another saved type, write the files that are missing:

    PYTHONPATH=tests python tests/persistence/test_old_files.py
"""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.commands import run
from support.specimens import responses, specimens

import ecoc
from ecoc.persistence._upgrade import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
CURRENT = SAVED / f"version-{FORMAT_VERSION}"


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.ecoc")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_an_old_file_answers_as_it_did(path):
    record = json.loads(path.with_suffix(".json").read_text())
    rows = (
        pd.DataFrame(record["rows"])
        if isinstance(record["rows"], dict)
        else np.array(record["rows"])
    )
    found = responses(ecoc.load(path), rows)
    assert found["predict"] == record["responses"].pop("predict")
    for method, expected in record["responses"].items():
        np.testing.assert_allclose(found[method], expected, rtol=1e-4, atol=1e-5)


def test_the_commands_take_an_old_file(tmp_path):
    model = SAVED / "version-1" / "table.ecoc"
    record = json.loads(model.with_suffix(".json").read_text())
    pd.DataFrame(record["rows"]).to_csv(tmp_path / "rows.csv", index=False)
    answers = pd.read_csv(StringIO(run("predict", model, tmp_path / "rows.csv").out))
    assert answers["prediction"].tolist() == record["responses"]["predict"]


def test_every_kind_of_model_has_a_file():
    if not CURRENT.exists():
        pytest.skip("This format version has no stored files yet.")
    assert {path.stem for path in CURRENT.glob("*.ecoc")} >= set(specimens())


def write_missing_files():
    CURRENT.mkdir(parents=True, exist_ok=True)
    for name, make in specimens().items():
        if not (path := CURRENT / f"{name}.ecoc").exists():
            model, rows = make()
            rows = rows.toarray() if sparse.issparse(rows) else rows
            plain = rows.to_dict("list") if isinstance(rows, pd.DataFrame) else rows.tolist()
            record = {"rows": plain, "responses": responses(model, rows)}
            path.with_suffix(".json").write_text(json.dumps(record) + "\n")
            ecoc.save(model, path)


if __name__ == "__main__":
    write_missing_files()
