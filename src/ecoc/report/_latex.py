"""Tables as a LaTeX document that pdflatex compiles, whatever their text."""

import re
from collections.abc import Iterator

from ecoc._output import printable
from ecoc.report._text_table import TextTable

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\belowcaptionskip}{4pt}
% Shrinks a table only if it is wider than the text.
\newcommand{\fitwidth}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\begin{document}
"""
_ESCAPES = {
    **{special: "\\" + special for special in "&%$#_{}"},
    # After the end of a row, these would be read as its options.
    **{opening: "{" + opening + "}" for opening in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "…": r"\dots{}",
}
# All but ASCII and the accented letters that LaTeX's default font can set.
_UNSETTABLE = re.compile(r"[^ -~±…À-ÏÑ-Ýß-ïñ-ýÿ]")
#: A float cannot be taller than a page, so longer tables are cut into several.
_MOST_ROWS = 40
_LONGEST_CELL = 70


def latex_text(text: str) -> str:
    """Escape text. A character that pdflatex cannot set is written as its code point."""
    text = _UNSETTABLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", printable(text))
    return re.sub(r"-(?=-)", "-{}", "".join(_ESCAPES.get(letter, letter) for letter in text))


def latex_document(tables: list[TextTable], notes: list[str]) -> str:
    """Return a whole document, from which each table can be copied on its own."""
    paragraphs = [rf"{{\small\raggedright\noindent {latex_text(line)}\par}}" for line in notes]
    floats = [one for table in tables for one in _floats(table)]
    # LaTeX can hold back only so many floats, so they are flushed now and then.
    floats = [one + r"\clearpage" * (n % 12 == 0) for n, one in enumerate(floats, start=1)]
    return _PREAMBLE + "\n\n".join([*paragraphs, *floats]) + "\n\\end{document}\n"


def _floats(table: TextTable) -> Iterator[str]:
    alignment = "l" * table.n_labels + "r" * (table.cells.shape[1] - table.n_labels)
    rows = [_row(row) for row in table.rows()]
    for start in range(0, len(rows), _MOST_ROWS):
        caption = f"{table.title}. {'Continued.' if start else table.note}"
        lines = [
            r"\begin{table}[!htbp]",
            r"\centering\small",
            rf"\caption{{{latex_text(caption)}}}",
            rf"\fitwidth{{\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            _row([(heading, False) for heading in table.cells.columns]),
            r"\midrule",
            *rows[start : start + _MOST_ROWS],
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        yield "\n".join(lines)


def _row(cells: list[tuple[str, bool]]) -> str:
    texts = []
    for cell, bold in cells:
        text = latex_text(cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "…")
        texts.append(rf"\textbf{{{text}}}" if bold else text)
    return " & ".join(texts) + r" \\"
