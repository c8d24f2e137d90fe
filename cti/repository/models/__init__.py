"""The tables."""

from cti.repository.models.accounts import Installation, Tally, Token
from cti.repository.models.blobs import BlobUse, Upload
from cti.repository.models.codelets import Codelet, Profile, Revision, Visibility
from cti.repository.models.jobs import Job
from cti.repository.models.programs import HotSpot, Program
from cti.repository.models.trials import Comparison, Device, Search, Trial
from cti.repository.models.variants import Variant
from cti.repository.models.workers import Errand, Worker

__all__ = [
    "BlobUse", "Codelet", "Comparison", "Device", "Errand", "HotSpot", "Installation", "Job",
    "Profile", "Program", "Revision", "Search", "Tally", "Token", "Trial", "Upload", "Variant",
    "Visibility", "Worker",
]  # fmt: skip
