"""The features of a sparse matrix."""

import math
from collections.abc import Mapping

from cti.mining.features import Feature, Features, Trait

FEATURES = (
    Feature("matrix_rows", "Rows of its sparse matrix", 1.0, logarithmic=True),
    Feature("row_length", "Entries in the mean row", 1.5, logarithmic=True),
    Feature(
        "row_length_variation",
        "Standard deviation of the rows' lengths, over their mean",
        1.0,
        logarithmic=True,
        traits=(Trait("skewed", "adjective", 1),),
    ),
    Feature("row_length_skew", "The longest row over the mean one", 1.0, logarithmic=True),
    Feature("empty_row_share", "Rows without an entry", 0.2),
    Feature(
        "diagonal_fill",
        "Entries over the places on the diagonals that hold any",
        3.0,
        traits=(Trait("banded", "adjective", 0.5), Trait("sparse products", "noun", 0)),
    ),
    Feature("matrix_bandwidth", "The farthest entry from the main diagonal", 0.7, logarithmic=True),
    Feature("column_run", "Neighbouring columns that always come together", 0.7),
    Feature("matrix_symmetry", "1 if the matrix equals its transpose", 0.5),
    Feature("value_bytes", "The size of one of its values", 1.0),
)


def features(sizes: Mapping[str, int]) -> Features:
    """From the sizes of a matrix's survey. Other sizes give none."""
    try:
        rows, nonzeros = sizes["rows"], sizes["nonzeros"]
        mean = nonzeros / rows
        variance = max(sizes["squared_row_lengths"] / rows - mean**2, 0)
        return {
            "matrix_rows": rows,
            "row_length": mean,
            "row_length_variation": math.sqrt(variance) / mean,
            "row_length_skew": sizes["longest_row"] / mean,
            "empty_row_share": sizes["empty_rows"] / rows,
            "diagonal_fill": nonzeros / (sizes["diagonals"] * rows),
            "matrix_bandwidth": sizes["bandwidth"],
            "column_run": sizes["column_run"],
            "matrix_symmetry": sizes["symmetric"],
            "value_bytes": sizes["value_bytes"],
        }
    except (KeyError, ZeroDivisionError):
        return {}
