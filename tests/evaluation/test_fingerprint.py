import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline

from ecoc import SVM
from ecoc.codes import Custom
from ecoc.evaluation._fingerprint import method_fingerprint, table_fingerprint
from ecoc.tabular import Spec


def digest_of(path, source, parameters=""):
    path.write_text(source)
    spec = Spec.parse(f"{path}:f{parameters}")
    return method_fingerprint(spec.build(None), spec)


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return VALUE",
        "def g(): return VALUE\ndef f(): return g()",
        "class f:\n  def __call__(self): return VALUE",
        "with open(DATA) as file: N = int(file.read())\ndef f(): return N",
        "import numpy as np\ndef f(n=np.loadtxt(DATA)): return n",
        "import numpy as np\nf = (lambda n: lambda: n)(np.loadtxt(DATA))",
        "import numpy as np\nclass f: n = np.loadtxt(DATA)",
        "import numpy as np\nfrom ecoc import SVM\nf = SVM(C=np.loadtxt(DATA).item())",
        "from ecoc.codes import HECOC\nclass f(HECOC):\n  def g(s): return super().g(VALUE)",
        "import dataclasses\n@dataclasses.dataclass\nclass f: n: int = VALUE",
        "from pathlib import Path\nfrom math import pi\nHERE = Path(DATA)\nf = lambda: VALUE",
        "from numba import njit\n@njit\ndef g(): return VALUE\ndef f(): return g()",
        "from functools import cache\n@cache\ndef g(): return VALUE\ndef f(): return g()",
        "from scipy.cluster.hierarchy import linkage\nfrom os import getcwd\nf = lambda: VALUE",
    ],
)
def test_a_file_is_known_by_its_text_and_by_what_it_loads(source, tmp_path):
    digests = []
    for value in "112":
        (tmp_path / "data").write_text(value)
        text = source.replace("VALUE", value).replace("DATA", repr(str(tmp_path / "data")))
        digests.append(digest_of(tmp_path / "own.py", text))
    assert None not in digests
    assert digests[0] == digests[1] != digests[2]


def test_a_files_parameters_count(tmp_path):
    one, two = (digest_of(tmp_path / "own.py", "def f(n): pass", f":n={n}") for n in (1, 2))
    assert one != two


def test_what_could_change_unseen_has_no_digest(tmp_path):
    (tmp_path / "neighbour_of_own.py").write_text("N = 1")
    source = "def f():\n  from neighbour_of_own import N\n  return N"
    assert digest_of(tmp_path / "own.py", source) is None

    class Own(SVM):
        pass

    for value in Own(), Custom(lambda X, y: None), make_pipeline(SVM(kernel=digest_of)):
        assert method_fingerprint(value) is None
    for module in "__main__", "builtins", "numpy":  # As `exec` and `functools.wraps` may claim.
        assert method_fingerprint(type("Own", (), {"__module__": module})) is None
    assert method_fingerprint(threading.Lock()) is None


@pytest.mark.parametrize(
    "make",
    [
        lambda v: SVM(C=v),
        lambda v: make_pipeline(SVM(C=v)),
        lambda v: partial(np.round, decimals=v),
        lambda v: Custom(np.eye(3) * v),
    ],
)
def test_parameters_count(make):
    assert method_fingerprint(make(1)) == method_fingerprint(make(1)) != method_fingerprint(make(2))


@pytest.mark.parametrize("kind", [pd.DataFrame, sparse.csr_matrix])
def test_any_cell_label_or_order_changes_a_table(kind):
    X, y = np.arange(6.0).reshape(3, 2), np.array(["a", "b", "b"])
    nudged = X.copy()
    nudged[1, 1] += 1e-12
    same = table_fingerprint(kind(X), y)
    assert same == table_fingerprint(kind(np.asfortranarray(X)), y.copy())
    others = [(nudged, y), (X[::-1], y), (X[:, ::-1], y), (X, y[::-1])]
    assert all(table_fingerprint(kind(X), y) != same for X, y in others)
