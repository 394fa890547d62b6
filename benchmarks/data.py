"""Data for benchmarks and studies.

Sets beyond the bundled ones are read from NAME.csv.gz (UCI sets; a header, the class last) in the
folders that ECOC_EXTRA_DATA lists. Fashion-MNIST comes from Debian's dataset-fashion-mnist.
"""

import gzip
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import ecoc

FASHION_FOLDER = Path(os.environ.get("ECOC_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


@dataclass
class Split:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    #: Whatever else the contenders must agree on, such as a code book.
    shared: dict = field(default_factory=dict)


def extra_file(name):
    folders = os.environ.get("ECOC_EXTRA_DATA", "").split(os.pathsep)
    paths = [Path(folder) / f"{name}.csv.gz" for folder in folders]
    return next(filter(Path.exists, paths), paths[0])


def table(name):
    """Return unscaled numeric X, class indices and the official training size or None."""
    if (extra := extra_file(name)).exists():
        frame = pd.read_csv(extra, keep_default_na=False, na_values=[""])
        X, y, n_train = pd.get_dummies(frame.iloc[:, :-1]), frame.iloc[:, -1], None
    else:
        try:
            bundled = ecoc.load_dataset(name)
        except ValueError as error:
            raise FileNotFoundError(f"{name} is not bundled; set ECOC_EXTRA_DATA") from error
        X, y, n_train = bundled.X, bundled.y, bundled.n_train
    return X.to_numpy(dtype=float), np.unique(np.asarray(y), return_inverse=True)[1], n_train


def split(name):
    """The official split, or else a seeded quarter held out; z-scored on the training rows."""
    X, y, n_train = table(name)
    if n_train is None:
        return standardised(X, y)
    return _scaled(X[:n_train], X[n_train:], y[:n_train], y[n_train:])


def standardised(X, y, test_size=0.25):
    stratify = y if np.bincount(y).min() > 1 else None
    return _scaled(*train_test_split(X, y, test_size=test_size, stratify=stratify, random_state=0))


def _scaled(X, X_test, y, y_test):
    scaler = StandardScaler().fit(X)
    X, X_test = (np.ascontiguousarray(scaler.transform(part)) for part in (X, X_test))
    return Split(X, y, X_test, y_test)


def fashion_mnist(n_train=60_000):
    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION_FOLDER / name).read_bytes())[header:], "u1")

    def part(prefix, n):
        pixels = read(f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:n]
        labels = read(f"{prefix}-labels-idx1-ubyte.gz", 8)[:n]
        return pixels.astype(np.float32) / 255, labels.astype(int)

    return Split(*part("train", n_train), *part("t10k", 10_000))


def blobs(n_rows, n_features, n_classes, spread=1.0, n_test=None):
    """Gaussian classes with unit-variance centres; a larger `spread` makes them overlap."""
    rng = np.random.default_rng(0)
    n_test = n_test or n_rows // 4
    y = np.arange(n_rows + n_test) % n_classes
    centres = rng.normal(size=(n_classes, n_features))
    X = centres[y] + spread * rng.normal(size=(len(y), n_features))
    return _scaled(X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:])


def digits():
    return standardised(*load_digits(return_X_y=True))


def clusters(n_rows, n_features, n_classes):
    """Two skewed Gaussian clusters a class, in half of the features, with 1% of labels wrong."""
    shape = {"n_informative": n_features // 2, "n_classes": n_classes, "class_sep": 2.0}
    return standardised(*make_classification(n_rows, n_features, **shape, random_state=0))


def motifs(n_rows, length=60):
    """Made-up DNA in three classes, two with a blurred motif, as three 0/1 features a base."""
    rng = np.random.default_rng(0)
    y = rng.choice(3, n_rows, p=[0.5, 0.25, 0.25])
    bases, motif = rng.integers(4, size=(n_rows, length)), rng.integers(4, size=(3, 10))
    middle = bases[:, length // 2 - 5 : length // 2 + 5]
    shows = (rng.random(middle.shape) < 0.7) & (y > 0)[:, None]
    middle[shows] = motif[y][shows]
    X = np.eye(4)[bases][:, :, :3].reshape(n_rows, -1)
    cut = n_rows * 3 // 4
    return Split(X[:cut], y[:cut], X[cut:], y[cut:])


def waveforms(n_rows):
    """Three classes, each a random mix of two of three triangular waves, in noise (after CART)."""
    rng = np.random.default_rng(0)
    waves = np.maximum(6 - np.abs(np.arange(21) - np.array([[6], [10], [14]])), 0)
    y, mix = rng.integers(3, size=n_rows), rng.random((n_rows, 1))
    X = mix * waves[y] + (1 - mix) * waves[(y + 1) % 3] + rng.normal(size=(n_rows, 21))
    return standardised(X, y)


def banking():
    """Banking77's official split, as tf-idf of words and of characters: 230 non-zeros a row."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    frame, cut = pd.read_csv(extra_file("banking")), 10_003
    texts, y = frame.iloc[:, 0], np.unique(frame.iloc[:, -1], return_inverse=True)[1]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char", ngram_range=(2, 5), sublinear_tf=True)
    X = make_union(words, characters).fit(texts[:cut]).transform(texts) / np.sqrt(2)
    return Split(X[:cut], y[:cut], X[cut:], y[cut:])


def sparse_text(n_rows, n_words=50_000, n_classes=20, length=150):
    """Made-up tf-idf documents: Zipf word counts, a tenth of them from the class's own topic."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    n = n_rows + n_rows // 4
    y = np.arange(n) % n_classes
    zipf = 1 / np.arange(10, n_words + 10)
    words = rng.choice(n_words, size=(n, length), p=zipf / zipf.sum())
    topics = np.array([rng.permutation(n_words) for _ in range(n_classes)])
    words = np.where(rng.random(words.shape) < 0.1, topics[y[:, None], words], words)
    rows = np.repeat(np.arange(n, dtype=np.int32), length)
    counts = sparse.csr_matrix((np.ones(words.size), (rows, words.ravel())), shape=(n, n_words))
    X = TfidfTransformer().fit_transform(counts)
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])
