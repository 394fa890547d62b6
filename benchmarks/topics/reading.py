"""Reading files, beside the parsers underneath, which are told the layout that ecoc must find."""

import gzip
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import ecoc
from benchmarks import data
from benchmarks.harness import Case
from ecoc.data import Layout, read_chunks

_FOLDER = tempfile.TemporaryDirectory()


def frame(n_rows, n_features):
    split = data.blobs(n_rows, n_features, 10)
    features = pd.DataFrame(split.X.round(4)).add_prefix("x")
    return features.assign(label=[f"kind {k}" for k in split.y])


def csv_file(n_rows, n_features, name="table.csv", **options):
    def write():
        header, rows = (
            frame(min(n_rows, 20_000), n_features).to_csv(index=False, **options).split("\n", 1)
        )
        content = f"{header}\n{rows * max(1, n_rows // 20_000)}".encode()
        path = Path(_FOLDER.name, name)
        path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
        return path

    return write


def workbook():
    path = Path(_FOLDER.name, "table.xlsx")
    frame(10_000, 16).to_excel(path, index=False)
    return path


def libsvm_file():
    split, path = data.sparse_text(10_000), str(Path(_FOLDER.name, "text.libsvm"))
    dump_svmlight_file(split.X, split.y, path, zero_based=False)
    return path


def timed(read, **options):
    def contend(path, clock):
        with clock("read"):
            read(path, **options)

    return contend


def stream(path):
    names = [f"x{j}" for j in range(16)]
    layout = Layout(columns=[*names, "label"], target="label", numeric=names)
    return sum(len(chunk.X) for chunk in read_chunks(path, layout))


def stream_with_pandas(path):
    return sum(map(len, pd.read_csv(path, chunksize=50_000)))


def beside_pandas(name, load, read=pd.read_csv, **options):
    return Case(name, load, timed(ecoc.read_table), {"pandas": timed(read, **options)})


EUROPEAN = {"sep": ";", "decimal": ","}

CASES = [
    beside_pandas("CSV, 150 x 4", csv_file(150, 4)),
    beside_pandas("CSV, 1,000,000 x 16", csv_file(1_000_000, 16)),
    beside_pandas("CSV, 10,000 x 784", csv_file(10_000, 784)),
    beside_pandas("gzip, 200,000 x 16", csv_file(200_000, 16, "table.csv.gz")),
    beside_pandas("decimal commas, 200,000 x 16", csv_file(200_000, 16, **EUROPEAN), **EUROPEAN),
    beside_pandas("xlsx, 10,000 x 16", workbook, pd.read_excel, engine="calamine"),
    Case(
        "LIBSVM, 10,000 x 50,000",
        libsvm_file,
        timed(ecoc.read_table),
        {"scikit-learn": timed(load_svmlight_file)},
    ),
    Case(
        "streaming, 1,000,000 x 16",
        csv_file(1_000_000, 16),
        timed(stream),
        {"pandas": timed(stream_with_pandas)},
    ),
]
