"""What a program needs to follow a configuration or a recipe: the launch, and the source."""

import math
import posixpath
import re

from cti.codelet import includes
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Scope, Value
from cti.tuning.definitions import mentions
from cti.tuning.header.conditions import number
from cti.tuning.parameters import launch_formula
from cti.tuning.recipe import Candidate

FLAGS, RECIPE = "flags", "recipe"
INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include[ \t]*["<]([^">\n]+)[">]|pragma[ \t]+once)', re.M)


def values(before: Codelet, candidate: Candidate, *, with_source: bool) -> dict[str, Value] | None:
    """None for a recipe that edits the kernel, unless its source goes along."""
    after = candidate.codelet
    old, new = before.manifest.launch, after.manifest.launch
    if not (old and new) or (after.files != before.files and not with_source):
        return None
    group = after.launch()[1] or (0,) * len(new.global_)
    found: dict[str, Value] = {f"local_{a}": n for a, n in zip("xyz", group, strict=False)}
    if with_source:
        for axis, whole, part in zip("xyz", old.global_, new.global_, strict=False):
            found[f"work_{axis}"] = math.ceil(before.evaluate(whole) / after.evaluate(part))
        found[RECIPE] = candidate.title
    return found | {FLAGS: " ".join(after.flags)}


def formulas(codelet: Codelet) -> list[str]:
    manifest = codelet.manifest
    steps = (one for top in manifest.steps for one in top.launching)
    launches = [(manifest.entry, manifest.launch), *((s.entry, s.launch) for s in steps)]
    return [f"{entry} as {launch_formula(launch)}" for entry, launch in launches if launch]


def extents(codelet: Codelet, chosen: Scope) -> list[tuple[str, str]]:
    """In C++. Empty unless there is one launch, and it follows the sizes."""
    launch, sizes = codelet.manifest.launch, list(codelet.manifest.sizes)
    if not (launch and any(mentions(name, repr(launch.global_)) for name in sizes)):
        return []
    sides = zip(launch.global_, launch.local or (0,) * len(launch.global_), strict=True)
    try:
        return [(number(n, chosen, sizes), number(side, chosen, sizes)) for n, side in sides]
    except ExpressionError:
        return []


def source(codelet: Codelet) -> str:
    """As one text, with its own headers in the place of their `#include` lines."""
    code, folders = codelet.code, includes.search_folders(codelet.manifest)

    def joined(path: str, within: tuple[str, ...]) -> str:
        def replaced(line: re.Match[str]) -> str:
            if not line[1]:
                return ""
            places = (posixpath.dirname(path), ".", *folders)
            paths = (posixpath.normpath(posixpath.join(place, line[1])) for place in places)
            if (own := next((one for one in paths if one in code), None)) is None:
                return line[0]
            return "" if own in within else f"{joined(own, (*within, own))}\n"

        text = code[path].text().removeprefix("\ufeff")
        whole = INCLUDE.sub(replaced, text)
        if not re.search(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+once", text):
            return whole
        guard = f"CTI_ONCE_{list(code).index(path)}"
        return f"#ifndef {guard}\n#define {guard}\n{whole}\n#endif"

    return "\n".join(joined(unit, (unit,)) for unit in codelet.units)
