"""The decoders by name."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecoc._typing import Array
from ecoc.decoding import _signs as signs
from ecoc.decoding._base import Decoder
from ecoc.decoding._binary_losses import BINARY_LOSSES, LossBased, LossWeighted
from ecoc.decoding._coupling import KullbackLeibler, LeastSquares
from ecoc.decoding._custom import FunctionDecoder
from ecoc.decoding._learned import Learned
from ecoc.decoding._likelihood import Likelihood
from ecoc.decoding._performance import PerformanceWeighted, Recoded

#: A name, a function ``(code_book, scores) -> losses``, or a decoder.
DecoderLike: TypeAlias = str | Callable[[Array, Array], ArrayLike] | Decoder

DECODERS: dict[str, Decoder] = {
    "likelihood": Likelihood(),
    "vote": signs.Vote(),
    "hamming": signs.Hamming(),
    "attenuated-hamming": signs.AttenuatedHamming(),
    "inverse-hamming": signs.InverseHamming(),
    "euclidean": signs.Euclidean(),
    "attenuated-euclidean": signs.AttenuatedEuclidean(),
    "laplacian": signs.Laplacian(),
    "beta-density": signs.BetaDensity(),
    **{f"loss-based:{loss}": LossBased(loss=loss) for loss in BINARY_LOSSES},
    **{f"loss-weighted:{loss}": LossWeighted(loss=loss) for loss in BINARY_LOSSES},
    "performance-weighted": PerformanceWeighted(),
    "kl": KullbackLeibler(),
    "qp": LeastSquares(),
    "recoded": Recoded(),
    "learned": Learned(),
    "learned:perceptron": Learned(objective="perceptron"),
}


def get_decoder(decoder: DecoderLike) -> Decoder:
    """Return the decoder for a name, a function ``(code_book, scores) -> losses`` or a decoder."""
    if isinstance(decoder, Decoder):
        return decoder
    if callable(decoder):
        return FunctionDecoder(function=decoder)
    if isinstance(decoder, str) and decoder in DECODERS:
        return DECODERS[decoder]
    raise ValueError(
        f"Unknown decoder {decoder!r}. Pass a function (code_book, scores) -> losses, or one of: "
        f"{', '.join(DECODERS)}."
    )


def decode(
    code_book: ArrayLike, scores: ArrayLike, decoder: DecoderLike = "likelihood", scale: float = 1.0
) -> Array:
    """Turn column scores into one loss per row of a code book.

    Parameters
    ----------
    code_book : array-like of shape (n_rows, n_columns)
        Entries -1, 0 and +1.
    scores : array-like of shape (n_samples, n_columns)
        Positive means a column's +1 side. A single sample may be one-dimensional.
    decoder : str or callable, default="likelihood"
        A name, or a function ``(code_book, scores) -> losses``. Decoders that learn need labels:
        use them through `ECOCClassifier`.
    scale : float, default=1.0
        The log-odds that one unit of score is worth, for ``likelihood``, ``kl`` and ``qp``.

    Returns
    -------
    ndarray of shape (n_samples, n_rows)
        Least is best.
    """
    rule = get_decoder(decoder)
    if rule.learns_from is not None:
        raise ValueError(
            f"The decoder {decoder!r} learns from labelled scores, which decode does not have. "
            "Use it in ECOCClassifier, or call with_decoder(decoder, X, y) on a fitted one."
        )
    if not 0 < scale < np.inf:
        raise ValueError(f"scale must be a positive, finite number; got {scale!r}.")
    code_book = checked_code_book(code_book)
    if not code_book.any(axis=1).all():
        raise ValueError("A row of the code book is all zeros. Give every row a -1 or a +1.")
    scores = np.atleast_2d(np.asarray(scores, dtype=np.float64))
    if scores.shape[1:] != code_book.shape[1:]:
        raise ValueError(
            f"scores has shape {scores.shape}, but the code book has {code_book.shape[1]} columns. "
            "Pass one score per sample and column."
        )
    if np.isnan(scores).any():
        raise ValueError("scores contains NaN. Use 0 for a column that has no opinion.")
    return rule.bind(code_book, scale).losses(scores)


def checked_code_book(matrix: ArrayLike) -> Array:
    """Return a user's matrix as int8, if it holds only -1, 0 and +1."""
    from sklearn.utils import check_array  # A fitted code needs no scikit-learn.

    entries: Array = check_array(
        matrix, accept_sparse=False, ensure_all_finite=False, input_name="code book"
    )
    strays = entries[(entries != 0) & (entries != 1) & (entries != -1)]
    if len(strays):
        raise ValueError(
            f"A code book may hold only -1, 0 and +1, but this one holds {strays[0]}. "
            "Use -1 and +1 for a column's two sides and 0 for a class that it leaves out."
        )
    return entries.astype(np.int8)
