"""The tables."""

from cti.repository.models.accounts import Installation
from cti.repository.models.codelets import Codelet, Profile, Revision
from cti.repository.models.trials import Comparison, Device, Search, Trial

__all__ = [
    "Codelet", "Comparison", "Device", "Installation", "Profile", "Revision", "Search", "Trial",
]  # fmt: skip
