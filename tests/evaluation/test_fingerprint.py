import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline

from ecoc import SVM
from ecoc.evaluation.fingerprint import fingerprint, table_fingerprint


def defined(source):
    names = {"__name__": "notebook"}
    exec(source, names)
    return names["f"]


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return VALUE",
        "def f(a=VALUE): return a",
        "def f(*, a=VALUE): return a",
        "N = VALUE\ndef f(): return [N for _ in range(2)]",
        "def g(): return VALUE\ndef f(): return g() + f()",
        "f = (lambda n: lambda: n)(VALUE)",
        "def f(x): return x in {'a', 'b', VALUE}",
        "import numpy as np\nM = np.full(9999, 0)\nM[5000] = VALUE\ndef f(): return M",
        "class C:\n  @property\n  def p(self): return VALUE\nclass D(C): pass\nf = D()",
        "from sklearn.svm import SVC\nclass C(SVC):\n  def fit(s): super().fit(VALUE)\nf = C()",
        "import dataclasses\n@dataclasses.dataclass\nclass C: n: int = VALUE\nf = C()",
        "import enum\nclass E(enum.Enum): A = VALUE\nf = E.A",
        "import functools\n@functools.cache\ndef g(): return VALUE\ndef f(): return g()",
    ],
)
def test_a_users_code_is_known_by_what_it_holds(source):
    one, again, two = (defined(source.replace("VALUE", value)) for value in "112")
    assert fingerprint(one) == fingerprint(again) != fingerprint(two)


@pytest.mark.parametrize(
    "make",
    [
        lambda v: SVM(C=v),
        lambda v: make_pipeline(SVM(C=v)),
        lambda v: partial(np.round, decimals=v),
    ],
)
def test_parameters_count(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_what_cannot_be_read_never_matches():
    lock = threading.Lock()
    assert fingerprint(lock) != fingerprint(lock)


@pytest.mark.parametrize("kind", [pd.DataFrame, sparse.csr_matrix])
def test_any_cell_label_or_order_changes_a_table(kind):
    X, y = np.arange(6.0).reshape(3, 2), np.array(["a", "b", "b"])
    nudged = X.copy()
    nudged[1, 1] += 1e-12
    same = table_fingerprint(kind(X), y)
    assert same == table_fingerprint(kind(np.asfortranarray(X)), y.copy())
    others = [(nudged, y), (X[::-1], y), (X[:, ::-1], y), (X, y[::-1])]
    assert all(table_fingerprint(kind(X), y) != same for X, y in others)
