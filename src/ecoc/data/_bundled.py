"""The sixteen UCI sets of the ECOC literature, which ship with the package."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ecoc.data._table import Layout, Table


class Dataset(NamedTuple):
    """Who made a bundled set, and how many leading rows are its official training set."""

    credit: str
    n_train: int | None = None


#: The bundled sets, smallest first. All are from the UCI Machine Learning Repository (CC BY 4.0).
DATASETS = {
    "iris": Dataset("R. A. Fisher"),
    "wine": Dataset("M. Forina et al.; S. Aeberhard"),
    "glass": Dataset("B. German; V. Spiehler"),
    "new-thyroid": Dataset("D. Coomans; S. Aeberhard"),
    "ecoli": Dataset("K. Nakai; P. Horton"),
    "dermatology": Dataset("N. Ilter, H. A. Guvenir"),
    "balance-scale": Dataset("R. S. Siegler; T. Hume"),
    "vehicle": Dataset("Turing Institute, Glasgow (P. Mowforth, B. Shepherd)"),
    "vowel": Dataset("D. Deterding, M. Niranjan, T. Robinson", 528),
    "yeast": Dataset("K. Nakai; P. Horton"),
    "segment": Dataset("Vision Group, University of Massachusetts (C. Brodley)"),
    "optdigits": Dataset("E. Alpaydin, C. Kaynak", 3823),
    "satimage": Dataset("A. Srinivasan; Centre for Remote Sensing, UNSW", 4435),
    "pendigits": Dataset("E. Alpaydin, F. Alimoglu"),
    "letter": Dataset("D. J. Slate", 16000),
    "shuttle": Dataset("J. Catlett, NASA", 43500),
}


def bundled_path(name: str) -> Path:
    return Path(__file__).with_name("suite") / f"{name}.csv.gz"


def is_bundled(path: str | PathLike[str]) -> bool:
    """Whether this is a bundled set's name, and no file's."""
    return str(path) in DATASETS and not Path(path).is_file()


def load_dataset(name: str) -> Table:
    """Load a bundled set.

    Parameters
    ----------
    name : str
        A key of ``ecoc.data.DATASETS``, such as ``"iris"`` or ``"letter"``.

    Returns
    -------
    Table
        With ``X`` (a DataFrame of float64), ``y`` and ``n_train``.
    """
    if name not in DATASETS:
        raise ValueError(f"No bundled set is called {name!r}. Choose from {', '.join(DATASETS)}.")
    frame = pd.read_csv(bundled_path(name))
    columns = list(frame.columns)
    return Table(
        X=pd.DataFrame(frame.iloc[:, :-1].to_numpy(float), columns=columns[:-1]),
        y=frame["class"],
        n_train=DATASETS[name].n_train,
        name=name,
        format=f"bundled set, by {DATASETS[name].credit} (UCI repository, CC BY 4.0)",
        layout=Layout(columns=columns, target="class", numeric=columns[:-1]),
    )
