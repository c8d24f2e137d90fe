"""Variants of a loop, as changes to single instructions. No compiler sees them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cti_plugins.profilers.differential.slices import Flow
from cti_plugins.profilers.machine_code.hot import HotLoop
from cti_plugins.profilers.machine_code.x86 import Operation

CONSTANT, SINK = "constant(%rip)", "sink(%rip)"
COMPUTING = ("float", "divide", "integer", "call")
SEED = 0x2545F491


class NoVariantError(Exception):
    """With a clause that says why."""


@dataclass(frozen=True)
class Variant:
    changes: Mapping[int, str] = field(default_factory=dict)
    """By address, the instruction that takes its place, or nothing."""
    prelude: Sequence[str] = ()
    """Runs at the start of each iteration."""


def without_memory(found: HotLoop, flow: Flow) -> Variant:
    """Loads read one line of ordinary numbers, and stores are left out."""
    kept = flow.control().addresses
    if any(flow.has_traffic(one) and one.address in kept for one in found.iteration):
        raise NoVariantError("what it loads decides its branches")
    traffic = (o for at, o in found.loop.body.items() if flow.has_traffic(o) and at not in kept)
    return Variant({one.address: _off_memory(one) for one in traffic})


def without_arithmetic(found: HotLoop, flow: Flow) -> Variant:
    """Every access stays, at its own address."""
    kept = flow.control_and_addresses().addresses
    floats = [one for one in found.iteration if one.kind in ("float", "divide", "call")]
    work = floats or [one for one in found.iteration if one.kind == "integer" and not one.is_step]
    if sum(one.address in kept for one in work) > max(len(work) / 2, 2):
        raise NoVariantError("its arithmetic decides its branches or its addresses")
    free = (one for at, one in found.loop.body.items() if at not in kept and at not in flow.guards)
    changes = {one.address: _only_access(one) for one in free}
    return Variant({at: text for at, text in changes.items() if text is not None})


def without_chain(found: HotLoop, flow: Flow) -> Variant | None:
    """Each iteration starts from constants. None if there is no chain to break."""
    if found.trace is None or not found.trace.chain.cycles:
        return None
    body, steering = found.loop.body, flow.control_and_addresses()
    links = {one.address for one in found.trace.chain.operations if one.address in body}
    if not links or links & steering.addresses:
        return None
    # Other registers may hold pointers that only the code after the loop uses.
    files = {name[0] for at in links for name in body[at].writes}
    written = {name for one in found.iteration for name in one.writes if name[0] in files}
    carried = (flow.everything().inputs & written) - steering.inputs
    stores = (body[at] for at in found.trace.read_back - steering.addresses if at in body)
    return Variant(
        {one.address: "" if one.loads else _redirected(one, SINK) for one in stores},
        [text for name in sorted(carried) if (text := _reset(name, [*body.values()]))],
    )


def _off_memory(one: Operation) -> str:
    if one.stores or one.name.startswith("prefetch"):
        return ""
    if "gather" in one.name:
        destination = one.operands[-1].partition("{")[0]
        return f"vmovups {CONSTANT},{destination}"
    return _redirected(one, CONSTANT)


def _redirected(one: Operation, place: str) -> str:
    assert one.memory is not None
    return one.plain.replace(one.memory.text.partition("{")[0], place)


def _only_access(one: Operation) -> str | None:
    """None where it stays as it is."""
    if one.memory is None:
        return None if one.kind == "nothing" else ""
    destination = one.operands[-1]
    if one.kind not in COMPUTING or one.stores or "{" in destination or len(one.operands) < 2:
        return None
    source, vex = one.memory.text.partition("{")[0], "v" * one.name.startswith("v")
    if "mm" not in destination:
        is_plain = re.fullmatch(r"(add|sub|and|x?or|imul|adc|sbb)[bwlq]?", one.name)
        return f"mov {source},{destination}" if is_plain else None
    if "{" in one.memory.text:
        return f"vbroadcastss {source},{destination}"
    return f"{vex}mov{'ups' if one.vector_bits else one.name[-2:]} {source},{destination}"


def _reset(register: str, body: Sequence[Operation]) -> str:
    if register.startswith("r"):
        return f"mov ${SEED},%{register}"
    if not register.startswith("v"):
        return ""
    names = (f"%{size}mm{register[1:]}" for size in "zyx")
    widest = next((n for n in names if any(re.search(rf"{n}\b", o.plain) for o in body)), None)
    vex = "v" * any(one.name.startswith("v") for one in body)
    return f"{vex}movups {CONSTANT},{widest}" if widest else ""
