"""The sizes past which a file is refused. Streaming has no limit on rows."""

MAX_BYTES = 4_000_000_000
MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000
MAX_LINE = 20_000_000
MAX_SHEET_CELLS = 100_000_000
MAX_SPARSE_FEATURES = 20_000_000


def check_limit(n: int, limit: int, what: str, remedy: str) -> None:
    """Refuse ``n`` of something that is limited."""
    if n > limit:
        raise ValueError(f"it has more than the limit of {limit:,} {what}. {remedy}")
