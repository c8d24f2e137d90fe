"""The protocols that plugins implement, and the values that they exchange with CTI.

Of their members, those that docs/reference/plugins.md lists are public.
"""

from cti.cache import scratch
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.space import Point, Points, Space
from cti.confinement.cell import carried
from cti.errors import CtiError, UnavailableError
from cti.execution.backend import Backend, Device, Program
from cti.execution.measurement import Status, TrialError
from cti.execution.process import run
from cti.mining.features import Feature, Profile, Profiler, Trait
from cti.mining.history import Outcome, Precedent
from cti.mining.ranking import Question, Ranked, Ranker, Verdict
from cti.plugin.protocols import Command, Diagnosing, Finding, Format, Reading
from cti.plugin.stage import DeviceProfiler, ReportReader, Stage
from cti.tuning.recipe import Candidate
from cti.tuning.results import Result, Results
from cti.tuning.search import Experience, InOrder, Search, Searcher, Task, Trail
from cti.tuning.technique import (
    Advice,
    Choice,
    Objecting,
    Site,
    Technique,
    Threading,
    Traits,
    Tunable,
)

__all__ = [
    "Advice", "Backend", "Candidate", "Choice", "Codelet", "Command", "CtiError", "Device",
    "DeviceProfiler", "Diagnosing", "Experience", "Feature", "File", "Finding", "Format",
    "InOrder", "Objecting", "Outcome", "Point", "Points", "Precedent", "Profile",
    "Profiler", "Program", "Question", "Ranked", "Ranker", "Reading", "ReportReader",
    "Result", "Results", "Search", "Searcher", "Site", "Space", "Stage", "Status", "Task",
    "Technique", "Threading", "Trail", "Trait", "Traits", "TrialError", "Tunable",
    "UnavailableError", "Verdict", "carried", "run", "scratch",
]  # fmt: skip
