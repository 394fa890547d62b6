"""``ecoc fit``: from a labelled file to a saved model."""

import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ecoc._output import check_output
from ecoc.cli._models import declare_json, save_and_describe
from ecoc.cli._parser import Parser, whole_number
from ecoc.cli._reading import declare_training_file
from ecoc.cli._terminal import note, progress_bar, say


def declare(parser: Parser) -> None:
    parser.argument("FILE", "A labelled table, or a bundled set's name.")
    parser.option("-o --output", "MODEL", "Where to save the model.")
    parser.option("--code", "NAME", "Such as ovo, ova, dense or hecoc:n_trees=5.", default="hecoc")
    parser.option(
        "--learner",
        "NAME",
        "svm, poly-svm, linear-svm, logistic or structured. Parameters given as in "
        "svm:kernel=rbf,C=3 are not tuned.",
        default="svm",
    )
    parser.option(
        "--decoder", "NAME", "Such as vote, hamming or loss-weighted:hinge.", default="likelihood"
    )
    parser.option(
        "--metric", "KIND", "The distance to learn: none, diagonal or full.", default="auto"
    )
    parser.switch("--tune", "Choose the other settings by validation. [default: tune]", True)
    parser.flag("--balanced", "Give every class the same say, however small.")
    parser.option(
        "--reject",
        "SHARE",
        "Answer 'unknown' for odd rows, and this share of known ones.",
        type=float,
    )
    parser.option(
        "--seed", "N", "Seeds every random choice.", type=whole_number(0, 2**32 - 1), default=0
    )
    parser.option("--held-out", "FILE.csv", "Write each row's held-out answer, suspects first.")
    declare_json(parser)
    parser.option("--scheduler", "ADDRESS", "Fit a large table on a Dask cluster.")
    declare_training_file(parser)


def fit(
    file: str,
    output: str | None,
    code: str,
    learner: str,
    decoder: str,
    metric: str,
    tune: bool,
    balanced: bool,
    reject: float | None,
    seed: int,
    held_out: str | None,
    as_json: bool,
    scheduler: str | None,
    **reading: Any,
) -> None:
    """Tune a model on a labelled file, measure it on held-out rows, and save it."""
    for path in filter(None, (output, held_out)):
        check_output(path, file)
    if held_out is not None:
        if Path(held_out).suffix.lower() not in (".csv", ".txt", ""):
            raise ValueError(f"The held-out answers are plain CSV, not {held_out}. Use .csv.")
        if output is not None and Path(held_out).resolve() == Path(output).resolve():
            raise ValueError(f"-o and --held-out both name {output}. Give each its own file.")

    import ecoc
    from ecoc.persistence import check_savable
    from ecoc.tabular import GroupWarning, Spec, code_from_spec, decoder_from_spec, make_learner

    def is_name(spec: str) -> bool:
        parsed = Spec.parse(spec)
        return parsed.name == spec and parsed.path is None

    model = ecoc.TableModel(
        code=code if is_name(code) else code_from_spec(code),
        learner=learner if Spec.parse(learner).path is None else make_learner(learner),
        decoder=decoder if is_name(decoder) else decoder_from_spec(decoder),
        metric=metric,
        tune=tune,
        class_weight="balanced" if balanced else None,
        reject=reject,
        random_state=seed,
    )
    if output is not None:
        check_savable(make_learner(learner))
    cluster = nullcontext() if scheduler is None else ecoc.evaluation.on_cluster(scheduler)
    with cluster, progress_bar() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", GroupWarning)  # Both figures are printed.
        progress("Reading", 0, 1)
        table = ecoc.read_table(file, **reading)
        # A wrong guess is best seen before a long fit.
        for line in table.notes:
            (note if as_json else say)(line)
        model.fit(table, hold_out_all=held_out is not None, progress=progress)
    save_and_describe(model, output, as_json, held_out, n_notes_shown=len(table.notes))
