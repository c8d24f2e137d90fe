"""The features of a codelet's sparse matrix."""

from cti.mining import matrices
from cti.plugin.api import Codelet, Profile


class MatrixProfiler:
    """Row lengths, diagonals and bandwidth of a sparse matrix that was stored with its kernel."""

    version = 1
    features = matrices.FEATURES

    def profile(self, codelet: Codelet) -> Profile:
        return Profile(matrices.features(codelet.manifest.sizes))
