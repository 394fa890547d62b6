"""An exponential for compiled loops: `math.exp` is a library call, which stops them vectorising."""

from ecoc._native.compiling import compiled_sums

#: From here on, exp(-x) added to 1 changes nothing in float64, and it counts as 0.
VANISHES = 40.0


@compiled_sums
def decay(x: float) -> float:
    """Return exp(-x) for x >= 0, to within 1e-14, as the 64th power of a short series."""
    t = (x if x < VANISHES else VANISHES) * (-1 / 64)
    square = t * t
    low = (1.0 + t) + square * (1 / 2 + t * (1 / 6))
    high = (1 / 24 + t * (1 / 120)) + square * (1 / 720 + t * (1 / 5040) + square * (1 / 40320))
    return (low + square * square * high) ** 64 if x < VANISHES else 0.0
