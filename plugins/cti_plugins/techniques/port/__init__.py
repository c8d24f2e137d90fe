"""The technique that moves a codelet's parallel loops to ISPC or Vulkan, through the slicer."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePosixPath

from cti.codelet.files import File
from cti.errors import InputError
from cti.plugin.api import Advice, Choice, Codelet, Device, Finding, Traits, UnavailableError
from cti.source import edits
from cti.tuning.technique import PORT
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.port import outcomes, targets
from cti_plugins.techniques.port.outcomes import Outcome
from cti_plugins.techniques.port.targets import TARGETS

LANGUAGES = ("c", "c++")
FITS = "Every loop's count and every index is below 2³¹."
ONE_CALLER = "One thread at a time calls it."
PLACES_SHOWN = 2
USUAL_GAIN = 2.0


class Port:
    """Ports parallel loops to ISPC or Vulkan, for `cti slice`; then to ISPC as a hint."""

    version = 1
    stage = None
    targets = tuple(TARGETS)

    def diagnose(self) -> Sequence[Finding]:
        return targets.diagnose()

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        return []

    def require_portable(self, codelet: Codelet) -> None:
        if codelet.language not in LANGUAGES:
            raise InputError(
                f"{codelet.name}: only C and C++ are ported, and this is {codelet.language}. "
                f"`cti hints {codelet.name}` has other ways to speed it up."
            )
        if codelet.manifest.parts or any(path.startswith("port/") for path in codelet.files):
            raise InputError(
                f"{codelet.name}: it has [parts] or a folder named port, as a port does. "
                "Give the codelet that it was made from."
            )

    def port_device(self, target: str, cpu: Device) -> Device:
        return TARGETS[target].device(cpu)

    def port_choices(self, codelet: Codelet, device: Device, target: str) -> Sequence[Choice]:
        how = TARGETS[target]
        if device.runtime != how.runtime:
            return []
        self.require_portable(codelet)
        how.device(device)
        found = {loops: outcomes.of(codelet, target, loops) for loops in how.loops}
        distinct = {one.fingerprint: loops for loops, one in reversed(found.items()) if one.sites}
        if not distinct:
            reasons = found[how.loops[0]].notes or ["It has no counted loop. Write one with for."]
            opening = f"{codelet.name}: no loop can be ported to {how.title}."
            raise InputError("\n  ".join([opening, *reasons]))
        return [
            {"target": target, "loops": loops, how.setting: how.settings()[0], "result": result}
            for result, loops in sorted(distinct.items(), key=lambda one: how.loops.index(one[1]))
        ]

    def port_notes(self, codelet: Codelet, choice: Choice) -> Sequence[str]:
        return _as_chosen(codelet, choice).notes

    def variations(self, codelet: Codelet, choice: Choice) -> Sequence[Choice]:
        how = TARGETS[str(choice["target"])]
        return [{**choice, how.setting: value} for value in how.settings()]

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        outcome, how = _as_chosen(codelet, choice), TARGETS[str(choice["target"])]
        new = {path: File.of(text.encode(edits.ENCODING)) for path, text in outcome.files.items()}
        edited = edits.apply(codelet, outcome.edits)
        # The kernels hold the parameters' present values.
        fixed = {name: (value,) for name, value in codelet.parameters.items()}
        tuning = {"tuning": codelet.manifest.tuning.model_copy(update={"parameters": fixed})}
        return dataclasses.replace(edited, files={**edited.files, **new}).with_keys(
            parts=how.parts(
                [PurePosixPath(path) for path in new],
                choice[how.setting],
                may_fuse=_rounds_freely(codelet),
            ),
            libraries=(*codelet.manifest.libraries, *how.libraries),
            **(tuning if fixed else {}),
        )

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome, how = _as_chosen(codelet, choice), TARGETS[str(choice["target"])]
        places = [f"{site.file}:{site.first_line}" for site in outcome.sites]
        loops = f"the {'inner ' * (choice['loops'] == 'inner')}loop{'s' * (len(places) > 1)}"
        where = (
            f"at {' and '.join(places)}"
            if len(places) <= PLACES_SHOWN
            else f"in {len(places)} places"
        )
        return Advice(
            f"port {loops} {where} to {how.title} ({how.words.format(choice[how.setting])})",
            how.reason,
            exact=outcome.keeps_rounding and not _rounds_freely(codelet),
            assumes=(results.NO_OVERLAP, *outcome.assumes, FITS, ONE_CALLER, how.needs),
            promise=1 / (1 - outcome.share + outcome.share / USUAL_GAIN),
            edits_source=True,
            parameters={"loops": choice["loops"], how.setting: choice[how.setting]},
            sites=tuple(outcome.sites),
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {PORT: str(choice["target"])} if choice else {}


def _rounds_freely(codelet: Codelet) -> bool:
    """Where the baseline's compiler may fuse multiplies and adds, so may ISPC."""
    return builds.math_mode(codelet) is not None and builds.uses_floats(codelet)


def _as_chosen(codelet: Codelet, choice: Choice) -> Outcome:
    how = TARGETS[str(choice["target"])]
    outcome = outcomes.of(codelet, str(choice["target"]), str(choice["loops"]))
    if outcome.fingerprint != choice["result"]:
        raise UnavailableError("This CTI ports that code in another way. Run `cti slice` again.")
    if choice[how.setting] not in how.all_settings:
        raise UnavailableError(f"{choice[how.setting]} is no {how.setting} that CTI ports to.")
    return outcome
