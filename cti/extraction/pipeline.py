"""Extraction from start to end."""

import dataclasses
import math
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import decoding, units
from cti.errors import CtiError, InputError, did_you_mean
from cti.extraction import sampling, timing
from cti.extraction.choosing import MIN_SHARE, Chooser, Stack
from cti.extraction.cutting import Cutter, Replay, ReplayError, UnchangedError
from cti.extraction.front import Site
from cti.extraction.gpu import campaign as kernels
from cti.extraction.memory.debug import DebugInfo
from cti.extraction.obstacles import OUTSIDE
from cti.extraction.probing import Prober
from cti.extraction.results import Extraction, HotSpot, LeftOut, Place
from cti.extraction.sources import Sources
from cti.program.building import Build
from cti.program.running import Run
from cti.program.workspace import Workspace

MIN_SAMPLES, WANTED_SAMPLES = 25, 60
MAX_SAMPLED_RUNS, MAX_RESAMPLING_SECONDS = 8, 8.0
MAX_CAPTURE_RUNS, WORTH_A_RUN = 3, 0.03
DEFAULT_MAX_BYTES = 4 * 10**9
KERNELS_LEFT = "Only the host's code was looked at. `cti extract` captures OpenCL and CUDA kernels."


@dataclass(frozen=True)
class Options:
    functions: Sequence[str] = ()
    stop_after_seconds: float | None = None
    rank: int = 0
    max_bytes: int = DEFAULT_MAX_BYTES
    takes_kernels: bool = True
    """Whether a program that launches kernels gives those, in place of its host's hot spots."""


def extract(
    workspace: Workspace, options: Options, replay: Replay, working: Callable[[str], None]
) -> Extraction:
    """The codelets' files last as long as the workspace."""
    commands = workspace.commands
    _require_text([str(commands.folder), commands.build, *commands.run])
    prober = Prober(workspace, options.rank, options.stop_after_seconds)
    working("Building the program")
    build = prober.build()
    _require_text(map(workspace.name, build.units))
    found = None
    if options.takes_kernels and kernels.may_launch(build):
        campaign = kernels.Campaign(prober, build, replay, options.max_bytes, working)
        found, unknown = campaign.extract(options.functions)
        if found and not unknown:
            return found
        options = dataclasses.replace(options, functions=unknown)
    on_host = _on_host(prober, build, options, replay, working)
    if found is None:
        return on_host
    spots, left_out = [*found.hot_spots, *on_host.hot_spots], [*found.left_out, *on_host.left_out]
    return dataclasses.replace(on_host, hot_spots=spots, left_out=left_out)


def _require_text(names: Iterable[str]) -> None:
    """They go into manifests and the repository."""
    for name in map(os.fsencode, names):
        try:
            name.decode()
        except UnicodeDecodeError:
            raise InputError(
                f"{decoding.text(name)}: this name is not saved as UTF-8. Rename it, as with "
                "`convmv -f latin1 -t utf8`."
            ) from None


def _on_host(
    prober: Prober, build: Build, options: Options, replay: Replay, working: Callable[[str], None]
) -> Extraction:
    workspace = prober.workspace
    working("Sampling a run")
    run, profile = _sample(prober, build, options)
    working("Reading the sources")
    linked = {source for module in profile.modules for source in DebugInfo(module).sources}
    needed = [u for u in build.units.values() if u.source in linked or u.is_module]
    sources = Sources.read(workspace, needed, profile.lines)
    chooser = Chooser.of(profile, sources)
    named = [site for name in options.functions for site in _named(name, sources, chooser)]

    cutter = Cutter(profile.modules[0].name, build, sources, replay, options.max_bytes)
    campaign = _Campaign(prober, sources, chooser, cutter, working)
    campaign.time([site for site in named if not site.obstacle] if named else chooser.candidates())
    for attempt in range(MAX_CAPTURE_RUNS):
        wanted = [s for s in named if not chooser.objection(s)] if named else chooser.choose()
        if named or not attempt or campaign.still_to_gain(wanted) >= WORTH_A_RUN:
            campaign.capture(wanted)
    spots = campaign.hot_spots(keep_all=bool(named))
    workspace.edit({})
    left_out = [
        LeftOut(site.place, chooser.inclusive.get(site, 0), str(chooser.objection(site)))
        for site in named
        if site not in spots
    ]
    if not named:
        left_out = chooser.left_out(spots)
    if not spots and left_out and left_out[0].reason == OUTSIDE:
        raise InputError(_where_to_call(left_out[0].place, workspace.commands.folder))
    notes = sources.notes
    if run.code:
        notes.append(f"The program {workspace.unmoved(run.ending)}")
    if kernels.may_launch(build) and not options.takes_kernels:
        notes.append(KERNELS_LEFT)
    return Extraction(
        cutter.program,
        profile.seconds,
        list(spots.values()),
        left_out,
        notes,
        prober.build_seconds,
    )


def _where_to_call(place: Place, folder: Path) -> str:
    start = f"The source of {place.function} is outside this folder."
    cache = folder / "CMakeCache.txt"
    text = os.fsdecode(cache.read_bytes()) if cache.is_file() else ""
    if not (source := re.search(r"(?m)^CMAKE_HOME_DIRECTORY:\w+=(/[^\r\n]*)", text)):
        return f"{start} Call CTI in a folder that holds both the source and the build."
    home = os.path.commonpath([folder, source[1]])
    build = shlex.quote(f"cmake --build {shlex.quote(os.path.relpath(folder, home))}")
    return f"{start} Call CTI in {home} with --build {build}, and name the program from there."


def _sample(prober: Prober, build: Build, options: Options) -> tuple[Run, sampling.Profile]:
    run, folder = prober.run("sample")
    built = [prober.workspace.root, *filter(None, (c.output for c in build.commands))]
    profile = sampling.read([folder], built)
    if not run.was_killed and 0 < profile.count < WANTED_SAMPLES:
        runs = min(math.ceil(WANTED_SAMPLES / profile.count), MAX_SAMPLED_RUNS)
        runs = min(runs, math.ceil(MAX_RESAMPLING_SECONDS / run.seconds))
        profile = sampling.read([folder, *(prober.run("sample")[1] for _ in range(1, runs))], built)
    is_short = profile.count < MIN_SAMPLES
    if run.code and (run.was_killed or is_short):
        raise CtiError(f"The program {prober.workspace.unmoved(run.ending)}")
    if not profile.modules:
        rank = f" as rank {options.rank}" if options.rank else ""
        raise CtiError(
            f"The run started no program that the build links{rank}. "
            "After `--`, give the command that runs what --build makes."
        )
    if is_short and not (options.functions and profile.count):
        command = shlex.join(prober.workspace.commands.run)
        raise CtiError(
            f"The program's work is too short to find its hot spots: `{command}` ran for "
            f"{units.duration(run.seconds)}, and gave {profile.count} of the {MIN_SAMPLES} samples "
            "needed. Give it input that takes half a second or more."
        )
    return run, profile


def _named(name: str, sources: Sources, chooser: Chooser) -> list[Site]:
    """Of namesakes, those that ran. A function that cannot be captured gives its hot loops."""
    if not (found := sources.named(name)):
        known = {site.place.function for site in chooser.inclusive}
        advice = " ".join([did_you_mean(name, known), *sources.notes]).rstrip()
        raise InputError(f'--function: the program\'s sources define no "{name}".{advice}')
    found = [site for site in found if site in chooser.inclusive] or found
    loops = [
        _outermost_loop(site, stack)
        for site in found
        if site.obstacle
        for stack in chooser.stacks
        if site in stack.sites and stack.share >= MIN_SHARE
    ]
    return list(dict.fromkeys(filter(None, loops))) or found


def _outermost_loop(function: Site, stack: Stack) -> Site | None:
    """Of those in it that can be captured."""
    own = (site for site in stack.sites if site.place.function == function.place.function)
    return next((site for site in own if not site.obstacle), None)


@dataclass
class _Campaign:
    """The runs that time and capture sites. A site that fails makes way for others."""

    prober: Prober
    sources: Sources
    chooser: Chooser
    cutter: Cutter
    working: Callable[[str], None]
    _found: dict[Site, HotSpot] = dataclasses.field(default_factory=dict)
    _needs_first_call: set[Site] = dataclasses.field(default_factory=set)
    _disturbed: set[Site] = dataclasses.field(default_factory=set)

    def time(self, sites: Sequence[Site]) -> None:
        if not sites:
            return
        self.working("Timing the calls")
        numbered = dict(enumerate(sites))
        self.chooser.failures |= self.prober.build_with(numbered, self.sources.timed)
        _, folder = self.prober.run("time", sites=len(sites))
        self.chooser.calls |= (calls := timing.read(folder, numbered))
        busy = {site for site in sites if calls[site].slows_callers}
        self._disturbed -= set(sites)
        for stack in self.chooser.stacks:
            inner = [n for n, site in enumerate(stack.sites) if site in busy]
            self._disturbed |= set(stack.sites[: max(inner, default=0)])

    def capture(self, wanted: Sequence[Site]) -> None:
        sites = [site for site in wanted if site not in self._found]
        if self._disturbed.intersection(sites):  # The probes inside them took time of their own.
            self.time(sites)
            sites = [site for site in sites if not self.chooser.objection(site)]
        if not sites:
            return
        self.working("Capturing calls")
        calls = {
            site: 1 if site in self._needs_first_call else self.chooser.calls[site].typical
            for site in sites
        }
        outlined = self.sources

        def hooked(some: Mapping[int, Site]) -> Mapping[Path, bytes]:
            nonlocal outlined
            return (outlined := self.sources.outlined(some.values())).hooked(some)

        refused = self.prober.build_with(dict(enumerate(sites)), hooked, "-fno-lto")
        self.chooser.failures |= refused
        numbers = " ".join("0" if site in refused else str(calls[site]) for site in sites)
        max_bytes = self.cutter.max_bytes
        _, folder = self.prober.run("capture", may_stop=False, calls=numbers, max_bytes=max_bytes)
        self.cutter.use(outlined)
        for number, site in enumerate(sites):
            if site not in refused:
                self._cut(site, calls[site], folder / str(number))
        shutil.rmtree(folder)

    def still_to_gain(self, wanted: Sequence[Site]) -> float:
        now, then = (self.chooser.shares(s) for s in (self._found, {*self._found, *wanted}))
        return sum(then.values()) - sum(now.values())

    def hot_spots(self, *, keep_all: bool) -> dict[Site, HotSpot]:
        shares = self.chooser.shares(self._found)
        return {
            site: self._found[site].with_shares(min(share, 1), self.chooser.inclusive.get(site, 0))
            for site, share in shares.items()
            if share or keep_all
        }

    def _cut(self, site: Site, call: int, files: Path) -> None:
        self.working(f"Replaying {site.place}")
        try:
            self._found[site] = self.cutter.cut(site, files, self.chooser.calls[site], call)
            self.chooser.failures.pop(site, None)
        except ReplayError as error:
            # A program that repeats a computation changes nothing, but for the first time.
            if isinstance(error, UnchangedError) and call > 1:
                self._needs_first_call.add(site)
            else:
                self.chooser.failures[site] = self.prober.workspace.unmoved(str(error))
