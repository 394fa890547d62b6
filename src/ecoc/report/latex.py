"""Sheets as a LaTeX document that pdflatex compiles, whatever their text."""

import re

from ecoc._output import printable
from ecoc.report.sheets import Sheet

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,longtable}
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
#: A float cannot be taller than a page, so longer sheets run on over pages instead.
_MOST_ROWS = 40
_LONGEST_CELL = 70


def latex_text(text: str) -> str:
    """Escape text. A character that pdflatex cannot set is written as its code point."""
    text = _UNSETTABLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", printable(text))
    return re.sub(r"-(?=-)", "-{}", "".join(_ESCAPES.get(letter, letter) for letter in text))


def latex_document(sheets: list[Sheet], notes: list[str]) -> str:
    """Return a whole document, from which each table can be copied on its own."""
    paragraphs = [rf"{{\small\raggedright\noindent {latex_text(line)}\par}}" for line in notes]
    # LaTeX can hold back only so many floats, so they are flushed now and then.
    tables = [_table(sheet) + r"\clearpage" * (n % 12 == 0) for n, sheet in enumerate(sheets, 1)]
    return _PREAMBLE + "\n\n".join([*paragraphs, *tables]) + "\n\\end{document}\n"


def _table(sheet: Sheet) -> str:
    alignment = "l" * sheet.n_labels + "r" * (sheet.cells.shape[1] - sheet.n_labels)
    caption = rf"\caption{{{latex_text(f'{sheet.title}. {sheet.note}')}}}"
    head = [r"\toprule", _row([(name, False) for name in sheet.cells.columns]), r"\midrule"]
    body = [*map(_row, sheet.rows()), r"\bottomrule"]
    if len(sheet.cells) > _MOST_ROWS:
        lines = [rf"\begin{{longtable}}{{{alignment}}}", caption + r"\\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\end{longtable}"]
        return "\n".join([r"\clearpage{\small", *lines, "}"])
    lines = [r"\begin{table}[!htbp]", r"\centering\small", caption]
    lines += [rf"\fitwidth{{\begin{{tabular}}{{{alignment}}}", *head, *body, r"\end{tabular}}"]
    return "\n".join([*lines, r"\end{table}"])


def _row(cells: list[tuple[str, bool]]) -> str:
    texts = []
    for cell, bold in cells:
        text = latex_text(cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "…")
        texts.append(rf"\textbf{{{text}}}" if bold else text)
    return " & ".join(texts) + r" \\"
