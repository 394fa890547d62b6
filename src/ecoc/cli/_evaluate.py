"""``ecoc evaluate``: a saved model's figures on a labelled file."""

from ecoc.cli._models import Json, Labelled, Model, as_table_model, print_json
from ecoc.cli._reading import Decimal, Encoding, FirstIndex, Header, Sep, Sheet
from ecoc.cli._terminal import say


def evaluate(
    model: Model,
    file: Labelled,
    as_json: Json = False,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    first_index: FirstIndex = None,
) -> None:
    """Measure a model on a labelled file: overall, by class, and for drift by column."""
    from ecoc import load
    from ecoc.data import read_like
    from ecoc.report import evaluation_lines

    loaded = as_table_model(load(model), model)
    form = {"header": header, "sep": sep, "encoding": encoding, "decimal": decimal}
    table = read_like(file, loaded.layout_, sheet=sheet, first_index=first_index, **form)
    found = loaded.evaluate(table)
    if as_json:
        print_json(found.to_dict())
    else:
        for line in evaluation_lines(found):
            say(line)
