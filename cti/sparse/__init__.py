"""Sparse matrices whose product tunes itself. See docs/reference/spmv.md."""

from cti.sparse.operator import SparseOperator

__all__ = ["SparseOperator"]
