"""Which lines of a program to change, so that it runs a captured kernel as a recipe does."""

import re
from collections.abc import Iterator, Sequence

from cti.codelet.codelet import Codelet
from cti.codelet.manifest import Origin


def sentences(original: Codelet, changed: Codelet) -> list[str]:
    """Nothing for a codelet that is no captured kernel."""
    origin = original.manifest.origin
    if origin is None or original.manifest.launch is None or changed.manifest.launch is None:
        return []
    return [
        *_parameters(original, changed, origin),
        *_source(original, changed, origin),
        *_launch(original, changed, origin),
        *_local_memory(original, changed, origin),
        *_flags(original, changed, origin),
    ]


def _parameters(original: Codelet, changed: Codelet, origin: Origin) -> Iterator[str]:
    for name, value in changed.macros.items():
        if (old := original.macros.get(name)) != value:
            if name in re.findall(r"\w+", original.manifest.entry.partition("<")[2]):
                what, place = f"the template argument {name}", origin.launch
            else:
                what, place = name, origin.macros.get(name, origin.build)
            yield f"Set {what} to {value} in place of {old}.{_change([place])}"


def _source(original: Codelet, changed: Codelet, origin: Origin) -> Iterator[str]:
    if original.code != changed.code:
        place = f" at {origin.file}:{origin.lines[0]}-{origin.lines[1]}" if origin.file else ""
        yield f"Edit the kernel{place} as `cti patch` shows."


def _launch(original: Codelet, changed: Codelet, origin: Origin) -> Iterator[str]:
    (old_total, old_group), (total, group) = original.launch(), changed.launch()
    is_cuda = original.language == "cuda"
    if group != old_group:
        old, new = (_shape(one) if one else "the driver's choice" for one in (old_group, group))
        yield (
            f"Launch {'blocks' if is_cuda else 'groups'} of {new} in place of "
            f"{old}.{_change(origin.local or [origin.launch])}"
        )
    if is_cuda and old_group and group:
        old_total, total = (
            tuple(items // block for items, block in zip(*launch, strict=True))
            for launch in ((old_total, old_group), (total, group))
        )
    if total != old_total:
        what = f"a grid of {_shape(total)} blocks" if is_cuda else f"{_shape(total)} work-items"
        own = [
            place
            for place in origin.total
            if not re.search(r"#\s*define|\bconst\w*\s.*=\s*\d+;", place)
        ]
        where = _change(own or [origin.launch], "See")
        yield f"At this size, launch {what} in place of {_shape(old_total)}.{where}"


def _local_memory(original: Codelet, changed: Codelet, origin: Origin) -> Iterator[str]:
    """A program that misses this overruns that memory, with no error."""
    before = _local_bytes(original)
    for what, size in _local_bytes(changed).items():
        if size != (old := before.get(what, size)):
            where = _change([origin.launch], "See")
            yield f"Give {what} {size:,} bytes in place of {old:,}.{where}"


def _local_bytes(codelet: Codelet) -> dict[str, int]:
    launch = codelet.manifest.launch
    if launch and codelet.language == "cuda":
        return {"the dynamic shared memory": int(codelet.evaluate(launch.shared_bytes))}
    own = (one for one in codelet.arrays if one.role == "scratch" and not one.has_data)
    return {f"the __local argument {one.name}": codelet.size_bytes(one) for one in own}


def _flags(original: Codelet, changed: Codelet, origin: Origin) -> Iterator[str]:
    added = " ".join(flag for flag in changed.flags if flag not in original.flags)
    if added and origin.build:
        yield f"Add {added} to its build options.{_change([origin.build])}"
    elif added:
        compiler = "nvcc's" if original.language == "cuda" else "the build"
        yield f"Add {added} to {compiler} options for {origin.file or 'the kernel'}."


def _change(places: Sequence[str | None], verb: str = "Change") -> str:
    known = [f"{at} (`{text}`)" for at, _, text in (p.partition(": ") for p in places if p)]
    return f" {verb} {', '.join(known)}." if known else ""


def _shape(extents: Sequence[int]) -> str:
    return "×".join(map(str, extents))
