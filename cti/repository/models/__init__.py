"""The tables."""

from cti.repository.models.accounts import Installation, Token
from cti.repository.models.codelets import Codelet, Profile, Revision
from cti.repository.models.jobs import Job
from cti.repository.models.programs import HotSpot, Program
from cti.repository.models.trials import Comparison, Device, Search, Trial
from cti.repository.models.variants import Variant

__all__ = [
    "Codelet", "Comparison", "Device", "HotSpot", "Installation", "Job", "Profile", "Program",
    "Revision", "Search", "Token", "Trial", "Variant",
]  # fmt: skip
