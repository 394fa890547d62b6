"""What the commands that make, update and evaluate a table model share."""

import json
from typing import TYPE_CHECKING

from ecoc._output import atomic_write
from ecoc.cli._parser import Parser
from ecoc.cli._terminal import note, say

if TYPE_CHECKING:
    from ecoc.tabular import TableModel


def declare_model(parser: Parser) -> None:
    parser.argument("MODEL", "A model saved by `ecoc fit`.")


def declare_labelled(parser: Parser) -> None:
    parser.argument("FILE", "Rows with the model's columns, and their labels.")


def declare_json(parser: Parser) -> None:
    parser.flag("--json", "Print the figures as JSON, and nothing else.", dest="as_json")


def as_table_model(loaded: object, path: str) -> "TableModel":
    from ecoc.tabular import TableModel, table_model_in

    if not isinstance(loaded, TableModel):
        kind = type(loaded).__name__
        if table_model_in(loaded) is not None:
            raise ValueError(
                f"{path} holds a {kind} around a table model, and this command needs that model "
                "alone. Name its own file; `ecoc predict` gives the accuracy under the rule."
            )
        raise ValueError(
            f"{path} holds a bare {kind}, which cannot read tables. "
            "Use it through ecoc.load, or name a model made by `ecoc fit` or TableModel."
        )
    return loaded


def print_json(figures: dict[str, object]) -> None:
    print(json.dumps(figures, indent=2, allow_nan=False), flush=True)


def save_and_describe(
    model: "TableModel",
    output: str | None,
    as_json: bool,
    held_out: str | None = None,
    n_notes_shown: int = 0,
) -> None:
    from ecoc import save
    from ecoc.report import model_json, model_lines
    from ecoc.tabular import write_csv

    # Writing comes first, so that a closed pipe cannot cost the model.
    if output is not None:
        save(model, output)
    written = [output]
    if held_out is not None and model.assessment_ is None:
        note(f"{held_out} was not written, as no row could be held out.")
    elif held_out is not None:
        with atomic_write(held_out, text=True) as file:
            write_csv([model.held_out_answers()], file)
        written.append(held_out)
    if as_json:
        print_json(model_json(model))
    else:
        for line in [*model.notes_[n_notes_shown:], *model_lines(model)]:
            say(line)
    for path in filter(None, written):
        (note if as_json else say)(f"Saved {path}")
    if output is None:
        note("The model was not saved: name a file with -o MODEL.")
