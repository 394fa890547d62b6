"""``ecoc export``"""

from pathlib import Path
from typing import Annotated

import typer

from ecoc._output import check_output
from ecoc.cli._terminal import say


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE.onnx", help="By default, MODEL with the ending .onnx."
        ),
    ] = None,
) -> None:
    """Write a model as ONNX, to be served without ecoc or Python."""
    output = output or f"{Path(model).with_suffix('')}.onnx"
    check_output(output, model)

    from ecoc.persistence import export_onnx, load

    agreement = export_onnx(load(model), output)
    say(
        f"Wrote {output}. On {agreement.n_rows} trial rows it differs from the model by "
        f"{agreement.largest_difference:.0e} at most."
    )
