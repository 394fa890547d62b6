"""``ecoc fit``: from a labelled file to a saved model."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from ecoc._output import check_output
from ecoc.cli.reading import Decimal, Drop, Encoding, Header, Keep, Sep, Sheet, Target
from ecoc.cli.terminal import note, progress_bar, say


def fit(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A labelled table, or a bundled set's name.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model."),
    ] = None,
    code: Annotated[
        str, typer.Option(metavar="NAME", help="Such as ovo, ova, dense or hecoc:n_trees=5.")
    ] = "hecoc",
    learner: Annotated[
        str, typer.Option(metavar="NAME", help="svm, poly-svm, linear-svm, logistic or structured.")
    ] = "svm",
    decoder: Annotated[
        str, typer.Option(metavar="NAME", help="Such as vote, hamming or loss-weighted:hinge.")
    ] = "likelihood",
    tune: Annotated[bool, typer.Option(help="Choose C and gamma by cross-validation.")] = True,
    reject: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Answer 'unknown' for odd rows, and this share of known ones."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seeds every random choice.")
    ] = 0,
    target: Target = None,
    drop: Drop = None,
    keep: Keep = None,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Tune a model on a labelled file, measure it on held-out rows, and save it."""
    if output is not None:
        check_output(output, file)
    if tune and re.search(r"\b(C|gamma)=", learner):
        raise ValueError("Tuning would replace the C and gamma in --learner. Add --no-tune.")

    from ecoc import TableModel, read_table, save

    chosen = {"code": _option("code", code), "learner": _option("learner", learner)}
    model = TableModel(**chosen, decoder=decoder, tune=tune, reject=reject, random_state=seed)
    with progress_bar() as progress:
        progress("Reading", 0, 1)
        form = {"header": header, "sep": sep, "encoding": encoding, "decimal": decimal}
        table = read_table(file, target, drop=drop, keep=keep, sheet=sheet, **form)
        # A wrong guess is best seen before a long fit.
        for line in table.notes:
            say(line)
        model.fit(table, progress=progress)
    # Saving comes first, so that a closed pipe cannot cost the model.
    if output is not None:
        save(model, output)
    for line in [*model.notes_[len(table.notes) :], *_summary(model)]:
        say(line)
    if output is None:
        note("The model was not saved: name a file with -o MODEL.")
    else:
        say(f"Saved {output}")


def _option(kind: str, text: str) -> Any:
    """Return a plain name as it is, and build what is written as ``name:option=value``."""
    if ":" not in text:
        return text
    from ecoc.evaluation import specs

    return specs.code_from_spec(text) if kind == "code" else specs.learner_from_spec(text)


def _summary(model: Any) -> Iterator[str]:
    from ecoc.data.wording import counted

    labels, found = model.classes_, model.assessment_
    rows = counted(int(model.class_counts_.sum()), "row")
    features = counted(model.encoder_.n_features_in_, "feature")
    yield f"Trained on {rows}, {features} and {len(labels):,} classes."
    yield "Settings: " + ", ".join(f"{name} {value}" for name, value in model.settings_.items())
    if found is None:
        yield "Held-out accuracy: unknown, as no class has a row to spare."
        return
    low, high = found.interval
    yield f"Held-out accuracy: {found.accuracy:.4f} (95% interval {low:.3f} to {high:.3f})"
    yield f"Balanced accuracy: {found.balanced_accuracy:.4f}"
    baseline = found.confusion.sum(axis=1).max() / found.n_rows
    yield (
        f"Measured on {counted(found.n_rows, 'row')} by {found.method}; "
        f"always answering the largest class scores {baseline:.4f}."
    )
    if pairs := found.confused_pairs():
        yield "Most confused:"
    for true, answered, count in pairs:
        tested = counted(int(found.confusion[true].sum()), "row")
        yield f"  {labels[true]} taken for {labels[answered]}: {count:,} of {tested}"
