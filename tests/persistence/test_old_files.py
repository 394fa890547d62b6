"""A saved model opens in every later release, and answers as it did."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from support.commands import run
from support.specimens import responses, specimens
from support.stored_models import CURRENT, SAVED, stored_responses, stored_rows

import ecoc


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.ecoc")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_an_old_file_answers_as_it_did_and_can_be_saved_again(path, tmp_path):
    ecoc.save(ecoc.load(path), tmp_path / "again.ecoc")
    for file in path, tmp_path / "again.ecoc":
        found = responses(ecoc.load(file), stored_rows(path))
        for method, expected in stored_responses(path).items():
            if method == "predict":
                assert found[method] == expected
            else:
                np.testing.assert_allclose(found[method], expected, rtol=1e-4, atol=1e-5)


def test_the_commands_take_an_old_file(tmp_path):
    model = SAVED / "version-1" / "table.ecoc"
    stored_rows(model).to_csv(tmp_path / "rows.csv", index=False)
    answers = pd.read_csv(StringIO(run("predict", model, tmp_path / "rows.csv").out))
    assert answers["prediction"].tolist() == stored_responses(model)["predict"]


def test_every_kind_of_model_has_a_file():
    if not CURRENT.exists():
        pytest.skip("This format version has no stored files yet.")
    assert {path.stem for path in CURRENT.glob("*.ecoc")} >= set(specimens())
