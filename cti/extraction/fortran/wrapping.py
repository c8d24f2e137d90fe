"""The wrapper that gives a captured procedure its arguments. C can pass a descriptor as it is."""

import re
from collections.abc import Sequence

from cti.extraction.fortran import writing
from cti.extraction.fortran.scopes import Scope
from cti.extraction.front import Linked
from cti.extraction.memory import dummies
from cti.extraction.memory.dummies import Dummy

FILE = "wrapper.c"
NUMBERED = re.compile(r"\.\d|\.lto")
"""As the symbols are that only their own file can name."""
WHOLE = {1: "signed char", 2: "short", 4: "int", 8: "long long", 16: "__int128"}
REAL = {4: "float", 8: "double", 16: "_Float128"}


def wrapper(scope: Scope, instance: str, symbols: Sequence[Linked]) -> tuple[str, str]:
    listed, result = dummies.read(instance)
    symbol = _symbol(scope)
    types = [
        {"value": _type(d), "length": "unsigned long"}.get(d.passing, "void *") for d in listed
    ]
    casts = [
        {"value": f"*({kind} *)", "length": f"({kind})"}.get(dummy.passing, "")
        for dummy, kind in zip(listed, types, strict=True)
    ]
    return FILE, writing.render(
        "wrapper.c",
        entry=scope.name,
        symbol=symbol,
        identifier=_identifier,
        dummies=listed,
        types=types,
        casts=casts,
        result=result and _type(result),
        symbols=[one for one in symbols if one.name != symbol and not NUMBERED.search(one.name)],
    )


def _symbol(scope: Scope) -> str:
    flags = scope.unit.flags
    if scope.binding:
        return scope.binding
    if module := scope.parent:
        is_inner = module.ancestor and "module" not in scope.prefixes
        name = f"{module.origin}.{module.name}" if is_inner else module.origin or module.name
        return f"__{name}_MOD_{scope.name}"
    is_doubled = "_" in scope.name and bool({"-fsecond-underscore", "-ff2c"} & {*flags})
    return scope.name + "_" * (1 + is_doubled) * ("-fno-underscoring" not in flags)


def _identifier(symbol: str) -> str:
    return symbol.replace(".", "_")


def _type(dummy: Dummy) -> str:
    if dummy.family == "complex":
        return f"{REAL.get(dummy.item_bytes // 2)} _Complex"
    return (REAL if dummy.family == "real" else WHOLE).get(dummy.item_bytes, "")
