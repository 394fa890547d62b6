"""``ecoc inspect``: what was understood of a file, or what a model holds."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ecoc.cli._parser import Parser
from ecoc.cli._reading import declare_training_file
from ecoc.cli._terminal import say


def declare(parser: Parser) -> None:
    parser.argument("FILE", "A labelled table, a bundled set's name, or a model.")
    declare_training_file(parser)


def inspect(file: str, **reading: Any) -> None:
    """Show how a table is read, with every guess, or describe a saved model."""
    if _is_model(file):
        for line in _describe_model(file):
            say(line)
        return

    from ecoc.data import describe_table, read_table

    for line in describe_table(read_table(file, **reading)):
        say(line)


def _is_model(file: str) -> bool:
    """Workbooks are archives too, so look inside. A damaged model is known by its name."""
    if not Path(file).is_file():
        return False
    if file.endswith(".ecoc"):
        return True
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return "model.json" in archive.namelist()
    return False


def _describe_model(file: str) -> Iterator[str]:
    import pandas as pd

    from ecoc import TableModel, load
    from ecoc._wording import counted, listed
    from ecoc.data import describe_layout
    from ecoc.report import model_lines
    from ecoc.tabular import table_model_in

    model = load(file)
    inner = table_model_in(model)
    yield f"{file} holds a {type(model).__name__}, in {Path(file).stat().st_size / 1e6:,.2f} MB."
    if model is not inner:
        yield " ".join(repr(model).split())
    if isinstance(inner, TableModel) and hasattr(inner, "classes_"):
        if model is not inner:
            yield "The figures below are those of the table model inside, without the rule."
        yield from model_lines(inner)
        yield ""
        sizes = pd.Series(inner.class_counts_, inner.classes_)
        yield from describe_layout(inner.layout_, sizes, inner.notes_)
    elif hasattr(model, "n_features_in_"):
        names = listed(getattr(model, "feature_names_in_", ()), 20) or "without names"
        yield f"It takes {counted(model.n_features_in_, 'feature')}: {names}."
        if hasattr(model, "classes_"):
            yield f"It has {len(model.classes_):,} classes: {listed(model.classes_, 20)}."
    else:
        yield "It is not fitted."
