"""Whether a column's values are better seen as ratios or as differences."""

from collections.abc import Collection

WIDE_RATIO = 100


def spans_decades(name: str, values: Collection[float]) -> bool:
    """Zeros are passed over. A share is never such a column, however small its least value."""
    positive = [value for value in values if value > 0]
    if not positive or min(values) < 0 or name.endswith("_share"):
        return False
    return max(positive) >= WIDE_RATIO * min(positive)
