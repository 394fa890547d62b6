"""Reading a file of any length, typed the way a model's training file was."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ecoc._wording import counted, listed, quoted
from ecoc.data._cells import to_numbers, to_text
from ecoc.data._columns import name_key, repeat_name
from ecoc.data._formats import ROW_WEIGHT, LibsvmFile, Options, Source, errors_naming, open_file
from ecoc.data._groups import group_numbers
from ecoc.data._identifiers import is_identifier_name
from ecoc.data._locate import located
from ecoc.data._profile import Column
from ecoc.data._reading import labelled_table
from ecoc.data._rows import data_blocks, numbers_like, ready_features
from ecoc.data._sparse import libsvm_chunks, sparse_chunks, to_csr
from ecoc.data._table import Chunk, Layout, Table


def read_chunks(
    path: str | PathLike[str],
    layout: Layout,
    *,
    header: bool | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    first_index: int | None = None,
) -> Iterator[Chunk]:
    """Stream a file's rows, in order and in bounded memory, with the columns of ``layout``.

    Columns are matched by name, or by position if either file has no header. The target is
    optional. A fault late in the file raises ``ValueError`` after earlier chunks were yielded.

    Parameters
    ----------
    path : str or path
        A file, a bundled set's name, or "-" for standard input.
    layout : Layout
        The training table's.
    header, sep, encoding, decimal, sheet
        As for ``read_table``.
    first_index : {0, 1}, optional
        The index of the first feature in a LIBSVM file, where neither it nor the layout shows that.

    Yields
    ------
    Chunk
    """
    if header is None and not layout.named and not layout.numeric:
        header = False  # Among words alone, nothing tells a header from a row to be scored.
    known = layout.columns if layout.named else ()
    form = {"header": header, "sep": sep, "encoding": encoding, "decimal": decimal, "sheet": sheet}
    options = Options(**form, first_index=first_index, known=known)  # type: ignore[arg-type]
    with located(path) as file, errors_naming(path):
        source = open_file(file, options)
        if isinstance(source, LibsvmFile):
            yield from libsvm_chunks(source, layout, first_index)
        elif not layout.columns:
            raise ValueError("the model was trained on a wide LIBSVM file, and needs another.")
        else:
            yield from _chunks(source, layout)


def read_like(path: str | PathLike[str], layout: Layout, **options: Any) -> Table:
    """Read a whole labelled file with the columns of ``layout``, and ``read_chunks``' options."""
    from scipy.sparse import vstack

    chunks = list(read_chunks(path, layout, **options))
    stack = partial(pd.concat, ignore_index=True)
    with errors_naming(path):
        if all(chunk.y is None for chunk in chunks):
            raise ValueError(
                f"it has no labels. Add the column {quoted(layout.target or 'label')}."
            )
        identifiers = stack([chunk.identifiers for chunk in chunks])
        codes = pd.factorize(identifiers[layout.group])[0] if layout.group in identifiers else None
        labels = [
            pd.Series(index=chunk.identifiers.index, dtype=object) if chunk.y is None else chunk.y
            for chunk in chunks
        ]
        table = Table(
            X=(vstack if layout.n_sparse else stack)([chunk.X for chunk in chunks]),
            y=stack(labels),
            name=Path(path).name.partition(".")[0],
            format="as in training",
            layout=layout,
            notes=list(dict.fromkeys(note for chunk in chunks for note in chunk.notes)),
            groups=None if codes is None else group_numbers(codes),
            identifiers=identifiers,
        )
        weights = [chunk.weights for chunk in chunks if chunk.weights is not None]
        return labelled_table(table, pd.concat(weights) if weights else None)


def _chunks(source: Source, layout: Layout) -> Iterator[Chunk]:
    notes = list(source.notes)
    by_name = source.named and (layout.named or set(layout.features) <= set(source.names))
    found = _match_names(source, layout) if by_name else _match_positions(source, layout, notes)
    identifiers = {name: found[name] for name in layout.identifiers if name in found}
    used = {*found.values(), ROW_WEIGHT}
    extra = [name for name in source.names if source.named and name not in used]
    identifiers |= {name: name for name in extra if is_identifier_name(name)}
    if ignored := [name for name in extra if name not in identifiers]:
        notes.append(f"Ignored {listed(ignored)}: not among the model's columns.")
    target = found.get(layout.target) if layout.target else None
    if layout.n_sparse and source.sparse_blocks:
        yield from sparse_chunks(source, [found[name] for name in layout.features], target, notes)
        return
    weight = source.weight or found.get(layout.weight or "")
    verbatim = {*(found[name] for name in layout.text), *identifiers.values(), target or ""}
    for block in data_blocks(source, verbatim, notes):
        X = _features(block, layout, found, source.decimal)
        X = to_csr(X) if layout.n_sparse else X
        weights = (
            pd.Series(to_numbers(block[weight], source.decimal)[0], block.index) if weight else None
        )
        block = block.reset_index(drop=True)
        carried = {name: to_text(block[own], blanks=()) for name, own in identifiers.items()}
        yield Chunk(
            X=X,
            y=to_text(block[target]) if target else None,
            identifiers=pd.DataFrame(carried, index=block.index),
            notes=notes.copy(),
            weights=weights,
        )
        notes.clear()


def _features(
    block: pd.DataFrame, layout: Layout, found: dict[str, str], decimal: str
) -> pd.DataFrame:
    if not layout.text:
        X = ready_features(block, [found[name] for name in layout.features])
        if X is not None:
            return X.set_axis(layout.features, axis=1)
    features = {name: to_text(block[found[name]]).array for name in layout.text}
    for name in layout.numeric:
        features[name] = numbers_like(block[found[name]], name, layout, decimal)
    return pd.DataFrame({name: features[name] for name in layout.features})


def _match_names(source: Source, layout: Layout) -> dict[str, str]:
    """Map the model's names to the file's: exactly, or else if only case and spacing differ."""
    theirs, ours = set(source.names), set(layout.columns)
    found = {name: name for name in layout.columns if name in theirs}
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate([ours - theirs, theirs - ours]):
        for name in names:
            alike[name_key(name)][side].append(name)
    found |= {a[0]: b[0] for a, b in alike.values() if len(a) == len(b) == 1}
    if missing := [name for name in layout.features if name not in found]:
        raise ValueError(
            f"it lacks the model's column{'s' * (len(missing) > 1)} {listed(missing)}. "
            f"Its header has {listed(source.names)}."
        )
    if twice := [n for n in layout.features if repeat_name(found[n], 2) in theirs - ours]:
        raise ValueError(f"it has more than one column {listed(twice)}. Rename or remove one.")
    return found


def _match_positions(source: Source, layout: Layout, notes: list[str]) -> dict[str, str]:
    """Map the model's names to the file's by order; the target or non-features may be absent."""
    top = next(data_blocks(source, (), []))
    features = set(layout.features)
    orders = [
        layout.columns,
        [name for name in layout.columns if name != layout.target],
        [name for name in layout.columns if name in features or name == layout.target],
        layout.features,
    ]
    # Empty last columns come from trailing separators, unless the model has use for them.
    filled = int(top.notna().any().to_numpy().nonzero()[0][-1]) + 1
    fitting = [order for order in orders if len(order) == filled] or [
        order for order in orders if filled < len(order) <= len(source.names)
    ]
    if not fitting:
        raise ValueError(
            f"it has {counted(filled, 'column')} that can only be matched by position, but the "
            f"model needs {len(features)}: {listed(layout.features)}."
        )
    matches = [dict(zip(order, source.names, strict=False)) for order in fitting]
    matches = [found for found in matches if not _misplaces_labels(top, found, layout)]
    if not matches:
        raise ValueError(
            f"it seems to lack a feature: it has {counted(filled, 'column')} without names, and "
            f"one holds the labels. Add the feature, or a header with {listed(layout.features)}."
        )
    found = next((m for m in matches if _identifies(top, m, layout, source.decimal)), matches[0])
    notes.append(f"Matched columns by position, as {listed(found, 12)}.")
    return found


def _misplaces_labels(top: pd.DataFrame, found: dict[str, str], layout: Layout) -> bool:
    """Whether this match would take a column of labels for a feature."""
    suspects = [] if layout.target in found else layout.beside_target
    return any(
        to_text(top[found[name]]).isin(layout.unambiguous_labels).mean() > 0.2 for name in suspects
    )


def _identifies(top: pd.DataFrame, found: dict[str, str], layout: Layout, decimal: str) -> bool:
    """Whether the columns that would be identifiers under this match could be."""
    columns = (
        Column(n, top[found[n]], decimal) for n in {*layout.identifiers} & {*found} - {layout.group}
    )
    return all((not c.is_numeric or c.is_whole) and 2 * c.n_distinct > c.n_filled for c in columns)
