"""Which of a loop's instructions its branches and its addresses depend on."""

from collections.abc import Iterable
from dataclasses import dataclass

from cti_plugins.profilers.machine_code.loops import Loop
from cti_plugins.profilers.machine_code.x86 import Operation

LONGEST_ERROR_PATH = 40


@dataclass(frozen=True)
class Slice:
    addresses: frozenset[int]
    inputs: frozenset[str]
    """The registers and slots that it needs at the start of an iteration."""


class Flow:
    """A slot is memory at an address that the loop does not change. It counts as a register."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.written = frozenset(name for one in loop.body.values() for name in one.writes)
        self.guards = {
            at: self._leads_to_sqrt(one.end)
            for at, one in loop.body.items()
            if one.is_conditional
            and self._leads_to_sqrt(one.end) != self._leads_to_sqrt(one.target)
        }
        """The branches that call sqrt for a negative number, and if others take them."""

    def slot(self, one: Operation) -> str | None:
        if one.memory is None or one.memory.registers & (self.written - {"rsp"}):
            return None
        return str(one.target) if "%rip" in one.memory.text else one.memory.text

    def has_traffic(self, one: Operation) -> bool:
        return one.memory is not None and self.slot(one) is None

    def control(self) -> Slice:
        """All that decides how often the loop runs and which way."""
        return self._slice(self._steering(), ())

    def control_and_addresses(self) -> Slice:
        accesses = (one for one in self.loop.body.values() if one.memory)
        needs = ((one.address, name) for one in accesses for name in _addressing(one))
        return self._slice(self._steering(), needs)

    def everything(self) -> Slice:
        return self._slice(self.loop.body.values(), ())

    def _steering(self) -> list[Operation]:
        """Code after the loop may need a counter that nothing inside it does."""
        return [
            one
            for at, one in self.loop.body.items()
            if (one.kind == "branch" and at not in self.guards)
            or (one.kind == "call" and not one.calls_math)
            or one.name in ("push", "pushq", "pop", "popq")
            or "rsp" in one.writes
            or self._is_counter(one)
        ]

    def _is_counter(self, one: Operation) -> bool:
        others = (other for other in self.loop.body.values() if other is not one)
        own = one.writes & one.reads
        return one.is_step and bool(own) and not any(own & other.writes for other in others)

    def _inputs(self, one: Operation) -> list[tuple[int, str]]:
        names = {*one.reads, *(one.memory.registers if one.memory else ())}
        if one.loads and (slot := self.slot(one)):
            names.add(slot)
        return [(one.address, name) for name in names]

    def _slice(self, roots: Iterable[Operation], needs: Iterable[tuple[int, str]]) -> Slice:
        """Walks back from each need, on every path, to the instructions that meet it."""
        kept = {one.address for one in roots}
        due = [*needs, *(need for at in kept for need in self._inputs(self.loop.body[at]))]
        seen = set()
        while due:
            if (need := due.pop()) in seen:
                continue
            seen.add(need)
            address, name = need
            for before in self.loop.predecessors[address]:
                one = self.loop.body[before]
                if name not in one.writes and not (one.stores and name == self.slot(one)):
                    due.append((before, name))
                elif before not in kept:
                    kept.add(before)
                    due += self._inputs(one)
        return Slice(frozenset(kept), frozenset(n for at, n in seen if at == self.loop.head))

    def _leads_to_sqrt(self, address: int | None) -> bool:
        for _ in range(LONGEST_ERROR_PATH):
            one = self.loop.body.get(address or -1)
            if one is None or one.kind == "branch" or "sqrt" in one.name:
                return False
            if one.kind == "call":
                return one.calls_math and one.callee.startswith("sqrt") and self._has_own_sqrt
            address = one.end
        return False

    @property
    def _has_own_sqrt(self) -> bool:
        return any("sqrt" in one.name for one in self.loop.body.values())


def _addressing(one: Operation) -> frozenset[str]:
    """A mask too decides what is accessed."""
    assert one.memory is not None
    if "gather" in one.name or "maskmov" in one.name:
        return one.memory.registers | one.reads
    return one.memory.registers | {name for name in one.reads if name.startswith("k")}
