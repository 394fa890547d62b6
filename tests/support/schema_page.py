"""The page that lists every record and field of the model file. To write it again:

PYTHONPATH=tests python -m support.schema_page
"""

from collections import defaultdict
from pathlib import Path
from textwrap import dedent

from ecoc.persistence import _field_types
from ecoc.persistence._schema import RECORDS
from ecoc.persistence._upgrade import FORMAT_VERSION

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "model-schema.md"


def page():
    _, _, types, sizes = _field_types.__doc__.strip().split("\n\n")
    lines = [
        f"# The records of a model file, version {FORMAT_VERSION}",
        "",
        "This page is generated from the declarations by `tests/support/schema_page.py`.",
        "[Model files](model-files.md) describes the archive around the records. An estimator's",
        "options mean what its docstring says. One that is itself an option has no other fields.",
        *("", "## Types", "", "```text", dedent(types), "```", "", sizes),
    ]
    families = defaultdict(list)
    for record in sorted(RECORDS.values(), key=lambda record: record.name):
        families[_field_types.family(record.name).name].append(record)
    lines += ["", "## Records of their own kind"]
    for [record] in (records for records in families.values() if len(records) == 1):
        lines += _record(record, record.is_a if record.is_a.startswith(record.name) else None)
    for records in (records for records in families.values() if len(records) > 1):
        shared = [f for f in _state(records[0]) if all(f in _state(one) for one in records)]
        lines += ["", f"## Kinds of `{records[0].is_a}`"]
        lines += ["", "All have these fields.", *_items(shared)] if shared else []
        plain = [one for one in records if [*one.fields.values()] == shared]
        if plain:
            lines += ["", f"These have no others: {_listed(plain)}."]
        for record in (one for one in records if one not in plain):
            lines += _record(record, None, shared)
    return "\n".join(lines) + "\n"


def _state(record):
    return [field for field in record.fields.values() if field.role != "option"]


def _record(record, title, shared=()):
    options = [field for field in record.fields.values() if field.role == "option"]
    text = record.meaning + (f" Options: {_listed(options)}." if options else "")
    fields = [field for field in _state(record) if field not in shared]
    return ["", f"**`{title or record.name}`.** {text}", *_items(fields)]


def _items(fields):
    items = [f"- `{field.name}: {field.type}` {field.meaning}" for field in fields]
    return ["", *items] if items else []


def _listed(named):
    return ", ".join(f"`{one.name}`" for one in named)


if __name__ == "__main__":
    PAGE.write_text(page())
