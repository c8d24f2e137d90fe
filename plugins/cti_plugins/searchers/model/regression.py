"""A Gaussian process over coded points, whose weights follow the results a few steps at a time."""

import numpy as np
from scipy import linalg

from cti_plugins.searchers.model.likeness import Floats, Likeness

NOISE, LEVEL = 1e-3, 1.0
SPREAD, STEPS, RATE = 1.2, 4, 0.2
"""Of the weights' logarithms: around the usual ones, and how they are moved."""


class Regression:
    """Values are a linear function of some `clues`, if there are any, plus what the codes tell."""

    def __init__(self, likeness: Likeness) -> None:
        self._owners = likeness.owners
        self._usual = np.log([*likeness.usual, 1.0])
        self._weights = self._usual.copy()
        """Logarithms. The last is the size of what the clues leave unexplained."""
        self._squares = np.ones_like(self._usual)

    def fit(self, codes: Floats, clues: Floats, values: Floats, steps: int | None = None) -> None:
        self._codes, self._clues = codes.astype(float), clues.astype(float)
        for _ in range(STEPS if steps is None else steps):
            slope = self._slope(values) - (self._weights - self._usual) / SPREAD**2
            self._squares += 0.2 * (slope**2 - self._squares)
            self._weights += RATE * slope / np.sqrt(self._squares + 0.25)
        self._factorize(values)

    def mean(self, codes: Floats, clues: Floats) -> Floats:
        return np.asarray(self._covariance(codes, clues) @ self._solved)

    def predict(self, codes: Floats, clues: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation."""
        between = self._covariance(codes, clues)
        explained = between @ self._root.T.astype(np.float32)
        before = np.exp(self._weights[-1]) + LEVEL + (clues**2).sum(axis=1)
        variance = before - np.einsum("ij,ij->i", explained, explained)
        return between @ self._solved, np.sqrt(np.maximum(variance, NOISE / 10))

    def _factorize(self, values: Floats) -> None:
        covariance = self._covariance(self._codes, self._clues) + NOISE * np.eye(len(values))
        lower = linalg.cholesky(covariance, lower=True, check_finite=False)
        self._root, _ = linalg.lapack.dtrtri(lower, lower=True)
        self._solved = self._root.T @ (self._root @ values)

    def _slope(self, values: Floats) -> Floats:
        """Of the likelihood's logarithm."""
        self._factorize(values)
        pull = np.outer(self._solved, self._solved) - self._root.T @ self._root
        pull *= self._nearness(self._codes) / 2
        codes = self._codes
        by_column = 2 * (codes * (pull @ codes)).sum(axis=0) - 2 * pull.sum(axis=1) @ codes**2
        summed = np.bincount(self._owners, by_column, len(self._weights) - 1)
        return np.append(summed * np.exp(self._weights[:-1]), pull.sum())

    def _covariance(self, codes: Floats, clues: Floats) -> Floats:
        found = self._nearness(codes)
        found += LEVEL
        if clues.size:
            found += clues @ self._clues.T.astype(clues.dtype)
        return found

    def _nearness(self, codes: Floats) -> Floats:
        weights = np.exp(self._weights[self._owners]).astype(codes.dtype)
        known = self._codes.astype(codes.dtype)
        found = codes @ (2 * known * weights).T
        found -= (codes**2 @ weights)[:, None]
        found -= known**2 @ weights - float(self._weights[-1])
        return np.asarray(np.exp(found, out=found))
