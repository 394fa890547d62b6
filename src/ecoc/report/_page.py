"""Self-contained HTML pages: templates that escape users' text, and figures inside the file."""

import base64
import io
import warnings
from typing import TYPE_CHECKING, Any

import jinja2

from ecoc import __version__
from ecoc._output import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render_page(template: str, **context: Any) -> str:
    """Fill in one of ``templates/``, each of which extends ``base.html``."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ecoc.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template(template).render(version=__version__, **context)


def embedded(figure: "Figure") -> str:
    """Return the figure as the ``src`` of an ``<img>``: an SVG that is the same on every run."""
    import matplotlib

    svg = io.BytesIO()
    # The browser draws the text, in whatever script, so matplotlib's font need not cover it.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ecoc"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
