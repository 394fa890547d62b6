"""``ecoc export``"""

from pathlib import Path

from ecoc._output import check_output
from ecoc.cli._parser import Parser
from ecoc.cli._terminal import say


def declare(parser: Parser) -> None:
    parser.argument("MODEL", "A saved model.")
    parser.option("-o --output", "FILE.onnx", "By default, MODEL with the ending .onnx.")


def export(model: str, output: str | None) -> None:
    """Write a model as ONNX, to be served without ecoc or Python."""
    output = output or f"{Path(model).with_suffix('')}.onnx"
    check_output(output, model)

    from ecoc.persistence import export_onnx, load

    agreement = export_onnx(load(model), output)
    say(
        f"Wrote {output}. On {agreement.n_rows} trial rows it differs from the model by "
        f"{agreement.largest_difference:.0e} at most."
    )
