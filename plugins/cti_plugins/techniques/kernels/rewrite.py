"""What the rewrites of a kernel's source share: when they are offered, and how they are applied."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from cti.codelet import manifest_text
from cti.codelet.launch import Launch
from cti.plugin.api import Advice, Choice, Codelet, Device, UnavailableError
from cti.source import edits
from cti.source.edits import Edit
from cti_plugins.techniques.flags import DeviceMath
from cti_plugins.techniques.kernels import work_group
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.outcomes import RefusedError

FAST_MATH = set(DeviceMath.FLAGS.values())
NO_OVERLAP = "The kernel's arrays do not overlap, as in the codelet's call."


@dataclass(frozen=True)
class Change:
    edits: Sequence[Edit]
    advice: Advice
    launch: Launch | None = None
    form: str | None = None
    """Which way it went, where the kernel decides that."""


class Rewrite(ABC):
    version = 1
    verb: str
    """For "cannot ..."."""

    @abstractmethod
    def plans(self, kernel: Kernel) -> Sequence[Choice]:
        """Those worth a trial."""

    @abstractmethod
    def change(self, kernel: Kernel, plan: Choice) -> Change:
        """Raises RefusedError. Has no edits if there is nothing to do."""

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if _can_be_rewritten(codelet) and _is_at_an_end(codelet):
            with contextlib.suppress(RefusedError):
                kernel = Kernel.read(codelet)
                return self.offer(kernel, self.plans(kernel))
        return []

    def offer(self, kernel: Kernel, plans: Sequence[Choice]) -> list[Choice]:
        offered: list[Choice] = []
        for plan in plans:
            with contextlib.suppress(RefusedError):
                if (change := self._attempt(kernel, plan)).edits:
                    form = {"form": change.form} if change.form else {}
                    offered.append({**plan, **form, "result": edits.fingerprint(change.edits)})
        return offered

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        change = self._as_chosen(codelet, choice)
        changed = edits.apply(codelet, change.edits)
        return changed.with_keys(launch=change.launch) if change.launch else changed

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        return self._as_chosen(codelet, choice).advice

    def objections(self, codelet: Codelet) -> Sequence[str]:
        try:
            if _can_be_rewritten(codelet):
                self._attempt(Kernel.read(codelet), {"factor": 2})
        except RefusedError as why:
            return [f"{codelet.manifest.entry}: cannot {self.verb}: {why}."]
        return []

    def _attempt(self, kernel: Kernel, plan: Choice) -> Change:
        try:
            return self.change(kernel, plan)
        except RefusedError:
            raise
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            raise RefusedError(f"CTI failed on it ({type(error).__name__}: {error})") from error

    def _as_chosen(self, codelet: Codelet, choice: Choice) -> Change:
        with contextlib.suppress(RefusedError):
            change = self._attempt(Kernel.read(codelet), choice)
            if edits.fingerprint(change.edits) == choice["result"]:
                return change
        raise UnavailableError("This CTI rewrites that kernel in another way. Try the hints again.")


def _can_be_rewritten(codelet: Codelet) -> bool:
    """What is legal for one value of a parameter need not be for another."""
    return codelet.manifest.launch is not None and not codelet.parameters


def _is_at_an_end(codelet: Codelet) -> bool:
    """Rewrites are tried as the author built and launched it, and with all else that helps.

    Every shape with every rewrite would make a hundred recipes, and little more insight.
    """
    now = codelet.manifest
    typed = manifest_text.parse(codelet.written, "codelet.toml") if codelet.written else now
    assert typed.launch is not None
    assert now.launch is not None
    if (now.launch.local, now.flags) == (typed.launch.local, typed.flags):
        return True
    has_floats = any(argument.dtype.kind in "fc" for argument in now.arguments)
    is_fast = bool(FAST_MATH & set(codelet.flags)) or not has_floats
    usual = work_group.USUAL[len(now.launch.global_)]
    if not is_fast or codelet.launch()[1] == usual:
        return is_fast
    return now.launch.local == typed.launch.local and usual not in work_group.shapes(codelet)
