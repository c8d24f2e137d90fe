"""Copies of a loop for another place in its program. They leave where the loop leaves."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cti_plugins.profilers.differential.slices import Flow
from cti_plugins.profilers.differential.variants import NoVariantError, Variant
from cti_plugins.profilers.machine_code import binutils, loops
from cti_plugins.profilers.machine_code.hot import HotLoop
from cti_plugins.profilers.machine_code.x86 import Operation

PAGE_BYTES, JUMP_BYTES, MAX_INSTRUCTIONS, ROOM_AN_INSTRUCTION_BYTES = 4096, 5, 4000, 24
# Near 1 as a double and as two floats, with full mantissas: a divider is quicker on short ones.
ORDINARY_NUMBER = 0x3FE7A3D73F3D70A5


@dataclass(frozen=True)
class Copies:
    code: bytes
    text: str
    plain: Mapping[str, int]
    """By variant, the offset at which it is entered."""
    counting: Mapping[str, int]
    """The same for a slower copy that counts its iterations."""


def check(found: HotLoop) -> None:
    """Raises NoVariantError if the loop cannot be moved."""
    loop, body = found.loop, found.loop.body.values()
    if not all(loop.holds(loop.head + offset) for offset in range(JUMP_BYTES)):
        raise NoVariantError("there is no room for a jump at its start")
    if any(one.kind == "branch" and one.is_indirect for one in body):
        raise NoVariantError("it jumps through a table")
    if len(body) > MAX_INSTRUCTIONS:
        raise NoVariantError(f"it has more than {MAX_INSTRUCTIONS:,} instructions")


def of(found: HotLoop, flow: Flow, variants: Mapping[str, Variant]) -> Copies:
    room = (len(found.loop.body) * ROOM_AN_INSTRUCTION_BYTES // PAGE_BYTES + 2) * PAGE_BYTES
    # A store near running code would be taken for a change to it, so data have their own page.
    lines = ["origin:", "constant:", ".rept 8", f".quad {ORDINARY_NUMBER:#x}", ".endr"]
    lines += [".org 256", "sink:"]
    plain, counting = dict[str, int](), dict[str, int]()
    offset = PAGE_BYTES
    for name, variant in variants.items():
        for offsets, tally in ((plain, []), (counting, _tally(found.layout.tally_offset))):
            lines += [f"# {name}{', counting' * bool(tally)}", f".org {offset}"]
            lines += _copy(found, flow, variant, f".L{offset}_", tally)
            offsets[name] = offset
            offset += room
    text = "\n".join([*lines, ""])
    return Copies(binutils.assemble(text), text, plain, counting)


def _tally(offset: int) -> list[str]:
    """It leaves the flags and all registers as they were."""
    count, parked = f"%fs:{offset}", f"%fs:{offset + 8}"
    add = [f"mov {count},%rax", "lea 1(%rax),%rax", f"mov %rax,{count}"]
    return [f"mov %rax,{parked}", *add, f"mov {parked},%rax"]


def _copy(
    found: HotLoop, flow: Flow, variant: Variant, mark: str, tally: Sequence[str]
) -> Iterator[str]:
    loop = found.loop

    def outside(address: int) -> str:
        return f"origin{address - found.layout.code_address:+}"

    def label(address: int) -> str:
        return f"{mark}{address:x}" if address in loop.body else outside(address)

    def moved(one: Operation) -> str:
        text = variant.changes.get(one.address)
        if one.address in flow.guards and one.target is not None:
            return f"jmp {label(one.target)}" if flow.guards[one.address] else ""
        if one.target is not None and "%rip" in one.plain:
            place = f"{outside(one.target)}(%rip)"
            lock = "lock " * one.text.startswith("lock")
            return re.sub(r"-?0x\w+\(%rip\)", place, lock + one.plain if text is None else text)
        if text is not None:
            return text
        if one.target is not None and one.kind in ("branch", "call"):
            return f"{one.name} {label(one.target)}"
        return f".byte {','.join(map(str, one.code))} # {one.plain}"

    if loop.head != loop.span.start:
        yield from (f"jmp {label(loop.head)}", ".p2align 6")
    targets = {loop.head} | {one.target for one in loop.body.values() if one.kind == "branch"}
    for address, one in loop.body.items():
        if address in targets:
            yield f"{label(address)}:"
        if address == loop.head:
            yield from (*tally, *variant.prelude)
        if text := moved(one):
            yield text
        if loops.falls_through(one) and one.end not in loop.body:
            yield f"jmp {outside(one.end)}"
