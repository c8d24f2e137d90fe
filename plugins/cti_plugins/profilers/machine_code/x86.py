"""What an x86-64 instruction, as objdump prints it, reads, writes and does."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Kind = Literal["float", "divide", "integer", "shuffle", "move", "branch", "call", "nothing"]

FLAGS = "flags"
FAMILIES = {
    **{n: f"r{x}x" for x in "abcd" for n in (f"r{x}x", f"e{x}x", f"{x}x", f"{x}l", f"{x}h")},
    **{n: f"r{x}" for x in ("si", "di", "bp", "sp") for n in (f"r{x}", f"e{x}", x, f"{x}l")},
    **{f"r{n}{part}": f"r{n}" for n in range(8, 16) for part in ("", "d", "w", "b")},
    **{f"{size}mm{n}": f"v{n}" for size in "xyz" for n in range(32)},
    **{f"k{n}": f"k{n}" for n in range(8)},
}
PREFIX = re.compile(r"^((data16|addr32|[cdes]s|notrack|bnd|lock|rep\w*|rex\S*|\{\w+\}) +)+")
OPERAND = re.compile(r"(?:\([^)]*\)|[^,])+")
ADDRESS = re.compile(r"(-?0x[0-9a-f]+)?(?:\((?:%(\w+))?(?:,%(\w+),(\d))?\))?(?:\{.*)?$")
NAMED = re.compile(r"(?:# |\s)([0-9a-f]+) <(.*)>$|\s0x([0-9a-f]+)$")

COMPARES = re.compile(r"(cmp|test|bt)[bwlq]?$|v?u?comis|v?ptest|vtestp|k(or)?test")
SETS_FLAGS = re.compile(
    r"(add|sub|adc|sbb|andn?|x?or|inc|dec|neg|s[ah][lr]d?|ro[lr]|i?mul|i?div|bs[fr]|bt[src]"
    r"|popcnt|[lt]zcnt|bls\w+|bzhi|bextr|xadd|cmpxchg)[bwlq]?$"
)
READS_FLAGS = re.compile(r"j(?!mp)|cmov|set|adc|adox|sbb")
OVERWRITES = re.compile(
    r"mov(?![hl][hl]?p)|lea|set|pop|cvt(?!\w+2s[sd])|k|andn[lq]?$|bextr|bzhi|bls|pdep|pext|[lt]zcnt"
    r"|(s[ah][lr]|ror|mul)x|pshuf[dlh]|pmov|pabs|(sqrt|round|rcp|rsqrt)p"
    r"|v(?!fn?m|p?gather|pternlog|perm[it]2|pdp)"
)
CLEARS = re.compile(r"v?p?xor|sub[lq]?$|v?psub|v?pcmpeq")
MERGES = re.compile(r"\{%k\d\}$")
WIDENS = {"cltq": "rax", "cwtl": "rax", "cbtw": "rax", "cltd": "rdx", "cqto": "rdx", "cwtd": "rdx"}
KINDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("nothing", re.compile(r"nop|endbr|vzeroupper")),
    ("call", re.compile(r"call")),
    ("branch", re.compile(r"j|ret|ud2|hlt")),
    ("divide", re.compile(r"[vif]?(div|sqrt)")),
    ("move", re.compile(r"[vk]?mov|v?lddq|push|popq?$|prefetch|vp?(gather|scatt|maskmov)|fld|fst")),
    ("shuffle", re.compile(r"v?p?(shuf|unpck|perm|broadcast|ins|extr|blend|align|pack|mov|cvt)")),
    ("float", re.compile(r"\w+[sp][sdh]$|f")),
)  # fmt: skip
MATH = re.compile(
    r"(?:_ZGV\w+?_|__)?(?:a?(?:sin|cos|tan)h?|exp(?:2|10|m1)?|log(?:2|10|1p)?|sqrt|cbrt|erfc?"
    r"|[lt]gamma|floor|ceil|round|trunc|rint|(pow|atan2|fmod|hypot|fm(?:in|ax)))f?(?:_finite)?"
    r"(?:@.*)?$"
)
ARGUMENTS = frozenset(("rdi", "rsi", "rdx", "rcx", "r8", "r9", "rax", *(f"v{n}" for n in range(8))))


@dataclass(frozen=True)
class Memory:
    """An operand, at `offset + base + scale * index`."""

    text: str
    offset: int
    base: str | None
    index: str | None
    scale: int

    @property
    def registers(self) -> frozenset[str]:
        return frozenset(filter(None, (self.base, self.index)))


@dataclass(frozen=True)
class Operation:
    address: int
    code: bytes
    text: str

    @property
    def end(self) -> int:
        return self.address + len(self.code)

    @cached_property
    def plain(self) -> str:
        """Without prefixes and remarks."""
        return PREFIX.sub("", re.split(r" +[#<]", self.text)[0])

    @cached_property
    def name(self) -> str:
        return self.plain.partition(" ")[0]

    @cached_property
    def operands(self) -> list[str]:
        """The destination is last."""
        return OPERAND.findall(self.plain.partition(" ")[2].strip())

    @cached_property
    def kind(self) -> Kind:
        if self.plain == "xchg %ax,%ax":
            return "nothing"
        return next((kind for kind, pattern in KINDS if pattern.match(self.name)), "integer")

    @cached_property
    def target(self) -> int | None:
        """Where a direct jump or call goes, or what an operand relative to %rip names."""
        found = NAMED.search(self.text)
        return int(found[1] or found[3], 16) if found else None

    @property
    def callee(self) -> str:
        found = NAMED.search(self.text)
        return (found[2] or "") if found and self.kind == "call" else ""

    @property
    def calls_math(self) -> bool:
        return MATH.match(self.callee) is not None

    @property
    def is_indirect(self) -> bool:
        return any(operand.startswith("*") for operand in self.operands)

    @property
    def is_conditional(self) -> bool:
        return self.name.startswith("j") and not self.name.startswith("jmp")

    @property
    def is_opaque(self) -> bool:
        """Its effects are not all in its operands: x87, string and atomic instructions."""
        is_string = "%es:" in self.text or "%ds:" in self.text
        return is_string or self.name.startswith("f") or self.text.startswith("lock")

    @property
    def is_step(self) -> bool:
        """Whether it only moves a counter or a pointer on by a constant."""
        if self.name.startswith("lea"):
            return len(self.reads) == 1 and ",%" not in self.operands[0]
        if re.fullmatch(r"(add|sub)[lq]?", self.name):
            return any(operand.startswith("$") for operand in self.operands)
        return re.fullmatch(r"(inc|dec)[lq]?", self.name) is not None

    @cached_property
    def vector_bits(self) -> int:
        """0 unless it works on several elements at once."""
        is_scalar = re.search(r"s[sdh]($|2)|2s[sd]|mov[dq]$|mov[hl]p|pinsr|pextr", self.name)
        if is_scalar and not re.match(r"vbroadcast|v?p(min|max|abs)", self.name):
            return 0
        sizes = (("%zmm", 512), ("%ymm", 256), ("%xmm", 128))
        return next((bits for word, bits in sizes if word in self.plain), 0)

    @cached_property
    def memory(self) -> Memory | None:
        if self.kind in ("nothing", "branch", "call") or self.name.startswith("lea"):
            return None
        for operand in self.operands:
            if _is_memory(operand) and (found := ADDRESS.search(operand)):
                offset, base, index, scale = found.groups()
                registers = FAMILIES.get(base), FAMILIES.get(index)
                return Memory(operand, int(offset or "0", 16), *registers, int(scale or 1))
        return None

    @property
    def stores(self) -> bool:
        return bool(self.memory and self._has_destination and _is_memory(self.operands[-1]))

    @property
    def loads(self) -> bool:
        is_plain_store = self.stores and (self.kind in ("move", "shuffle") or self._overwrites)
        return self.memory is not None and not is_plain_store

    @cached_property
    def clears(self) -> bool:
        """Whether its result is a constant, though it names registers."""
        is_twice = len(self.operands) > 1 and self.operands[0] == self.operands[1]
        return is_twice and CLEARS.match(self.name) is not None

    @cached_property
    def reads(self) -> frozenset[str]:
        """The registers whose values it uses, apart from those that form an address."""
        if self.kind == "call":
            math = MATH.match(self.callee)
            own = _registers(self.plain)
            return frozenset(("v0", "v1") if math[1] else ("v0",)) if math else ARGUMENTS | own
        if self.clears or self.kind == "nothing":
            return frozenset()
        used = self.operands[:-1] if self._overwrites else self.operands
        found = _registers(" ".join(o for o in used if not (self.memory and _is_memory(o))))
        found |= _registers(" ".join(re.findall(r"\{%k\d", self.plain)))
        if self.name in WIDENS or self._uses_accumulator:
            found |= {"rax", "rdx"} if self.kind == "divide" else {"rax"}
        if self.name.startswith("mulx"):
            found |= {"rdx"}
        return found | {FLAGS} if READS_FLAGS.match(self.name) else found

    @cached_property
    def writes(self) -> frozenset[str]:
        if self.kind == "call":
            return frozenset(("v0",) if self.calls_math else ("v0", "rax"))
        found = {FLAGS} if SETS_FLAGS.match(self.name) or COMPARES.match(self.name) else set()
        if self.name in WIDENS:
            found.add(WIDENS[self.name])
        elif self._uses_accumulator:
            found |= {"rax", "rdx"}
        elif self._has_destination:
            count = 2 if self.name.startswith(("xchg", "mulx", "xadd")) else 1
            written = (o.partition("{")[0] for o in self.operands[-count:] if not _is_memory(o))
            found |= _registers(" ".join(written))
        return frozenset(found)

    @property
    def _uses_accumulator(self) -> bool:
        return len(self.operands) == 1 and bool(re.fullmatch(r"i?(mul|div)[bwlq]?", self.name))

    @property
    def _has_destination(self) -> bool:
        only_reads = COMPARES.match(self.name) or self.name.startswith(("push", "prefetch"))
        is_flow = self.kind in ("branch", "call", "nothing")
        return bool(self.operands) and not (only_reads or is_flow or self._uses_accumulator)

    @property
    def _overwrites(self) -> bool:
        if not self._has_destination or MERGES.search(self.operands[-1]):
            return False
        if self.name in ("movsd", "movss"):  # Between registers, they keep the upper part.
            return self.memory is not None
        is_product = self.name.startswith("imul") and len(self.operands) == 3
        return is_product or OVERWRITES.match(self.name) is not None


def _is_memory(operand: str) -> bool:
    return "(" in operand or ":" in operand or operand.startswith("0x")


def _registers(text: str) -> frozenset[str]:
    return frozenset(FAMILIES[name] for name in re.findall(r"%(\w+)", text) if name in FAMILIES)
