"""``ecoc evaluate``: a saved model's figures on a labelled file."""

from typing import Any

from ecoc.cli._models import (
    as_table_model,
    declare_json,
    declare_labelled,
    declare_model,
    print_json,
)
from ecoc.cli._parser import Parser
from ecoc.cli._reading import declare_later_file
from ecoc.cli._terminal import say


def declare(parser: Parser) -> None:
    declare_model(parser)
    declare_labelled(parser)
    declare_json(parser)
    declare_later_file(parser)


def evaluate(model: str, file: str, as_json: bool, **reading: Any) -> None:
    """Measure a model on a labelled file: overall, by class, and for drift by column."""
    from ecoc import load
    from ecoc.data import read_like
    from ecoc.report import evaluation_lines

    loaded = as_table_model(load(model), model)
    table = read_like(file, loaded.layout_, **reading)
    found = loaded.evaluate(table)
    if as_json:
        print_json(found.to_dict())
    else:
        for line in evaluation_lines(found):
            say(line)
