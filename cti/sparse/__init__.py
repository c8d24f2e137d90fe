"""Sparse matrices whose product tunes itself. See docs/spmv.md."""

from cti.sparse.operator import SparseOperator

__all__ = ["SparseOperator"]
