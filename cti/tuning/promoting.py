"""Turning a codelet's macros, constants and template arguments into tuning parameters."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.codelet.files import File
from cti.codelet.launch import Launch
from cti.errors import InputError, did_you_mean
from cti.source import brackets
from cti.tuning import definitions
from cti.tuning.definitions import Edit, Kind


@dataclass(frozen=True)
class Promoted:
    codelet: Codelet
    place: str
    """Where its value came from, in words. Empty if it was a parameter already."""


def promoted(codelet: Codelet, name: str, listed: Sequence[Value]) -> Promoted:
    """The codelet's own value comes first in the list, so the baseline stays what it was."""
    if name in codelet.manifest.sizes:
        raise InputError(f"--param: {name} is a size of {codelet.name}. Set it with --size.")
    if name in codelet.parameters:
        return Promoted(_listing(codelet, name, codelet.parameters[name], listed), "")
    texts = {path: definitions.decoded(file.read()) for path, file in codelet.code.items()}
    found = [d for path, text in texts.items() for d in definitions.in_source(name, path, text)]
    found = [place for place in found if place.kind is not Kind.OPTION]
    flags, given = _without_option(name, codelet.manifest.flags or ())
    entry, argument = _with_template_argument(name, codelet.manifest.entry, texts)
    code = "\n".join(definitions.bare(path, text) for path, text in texts.items())
    is_switch = definitions.is_switch(name, code, listed) and not any(
        one.kind is Kind.DEFAULT for one in found
    )
    written, place = given, f"the flag -D{name}"
    if deciding := definitions.deciding(found):
        if given is None or deciding[0].kind is not Kind.DEFAULT:
            if len({one.value for one in deciding}) > 1:
                lines = " and ".join(f"{one.file}:{one.line}" for one in deciding[:2])
                raise InputError(f"--param: {lines} give {name} different values. Keep one.")
            written, place = deciding[0].value, f"{deciding[0].file}:{deciding[0].line}"
    elif argument is not None and given is None:
        written, place = argument, f"a template argument of {codelet.manifest.entry}"
    elif given is None:
        if not is_switch:
            _require_macro(name, codelet, code, texts)
        is_tested = re.search(rf"(?m)^[ \t]*#[ \t]*(?:el)?if\b.*\b{name}\b", code)
        is_zero = is_tested and not re.search(rf"(?:ifn?def|defined)[\s(]+{name}\b", code)
        written, place = "0" if is_zero else None, "a macro that nothing defined"
    if is_switch:
        written = "1" if found or given is not None else "0"
    own = listed[0] if written is None else definitions.as_listed(written, listed)
    files = dict(codelet.files)
    is_declared = argument is not None or any(one.kind is Kind.CONSTANT for one in found)
    for path, text in texts.items():
        edits = [_released(name, one) for one in found if one.file == path]
        edits += _asking_for_its_value(name, definitions.bare(path, text)) if is_switch else []
        if is_declared:  # The macro of this name would take its place.
            uses = re.finditer(
                rf"\b{name}\b", definitions.bare(path, text), re.I * definitions.is_fortran(path)
            )
            free = (u for u in uses if not any(e.start <= u.start() < e.end for e in edits))
            edits += [Edit(*use.span(), f"{name}_") for use in free]
        if edits:
            files[path] = File.of(definitions.encoded(definitions.edited(text, edits)))
    keys: dict[str, object] = {"entry": entry} | ({} if given is None else {"flags": flags})
    changed = dataclasses.replace(codelet, files=files).with_keys(**keys)
    return Promoted(_listing(changed, name, str(written) if own is None else own, listed), place)


def launches(codelet: Codelet, name: str) -> Iterator[Codelet]:
    """The ways in which the launch may follow a parameter, the likeliest first.

    A group may grow with it, or each work-item may do that much more. Only outputs can tell.
    """
    launch, own = codelet.manifest.launch, codelet.parameters[name]
    if not (launch and type(own) is int and own > 0) or definitions.mentions(name, repr(launch)):
        yield codelet
        return
    axes, group = range(len(launch.global_)), launch.local or ()
    some = [set(c) for n in reversed(axes) for c in itertools.combinations(axes, n + 1)]

    def changed(extents: Sequence[Value], chosen: set[int], form: str) -> tuple[Value, ...]:
        return tuple(form.format(_term(n)) if a in chosen else n for a, n in enumerate(extents))

    forms: dict[Value, str] = {own * own: f"{name} * {name}", own: name}
    tied = {axis for axis, extent in enumerate(group) if extent in forms and own > 1}
    for chosen in (one for one in some if one <= tied):
        local = tuple(forms[n] if a in chosen else n for a, n in enumerate(group))
        yield _launching(_with_memory(codelet, name, own, len(chosen)), local=local)
    values = codelet.manifest.tuning.parameters[name]
    has_larger = any(type(value) is int and value > own for value in values)
    if not has_larger:  # Then dividing adds work-items, and spare ones seldom change an output.
        yield codelet
    divided = f"ceil({{}}{f' * {own}' * (own > 1)} / {name})"
    for chosen in some:
        fewer = _launching(codelet, global_=changed(launch.global_, chosen, divided))
        yield fewer
        if group:
            yield _launching(fewer, local=changed(group, chosen, divided))
    if has_larger:
        yield codelet
    for chosen in (one for one in some if group and not one <= tied):
        local = changed(group, chosen, f"ceil({{}} * {name} / {own})")
        yield _launching(_with_memory(codelet, name, own, len(chosen)), local=local)


def _with_memory(codelet: Codelet, name: str, own: int, axes: int) -> Codelet:
    """Local memory that the launch provides grows with the group."""
    launch = codelet.manifest.launch
    assert launch is not None
    growth = f"max({name} / {own}, 1) ** {axes}"
    if type(launch.shared_bytes) is int and launch.shared_bytes:
        codelet = _launching(codelet, shared_bytes=f"ceil({launch.shared_bytes} * {growth})")
    arguments = tuple(
        one.model_copy(update={"shape": (f"ceil({math.prod(codelet.shape(one))} * {growth})",)})
        if one.role == "scratch" and not one.has_data and len(one.shape or ()) == 1
        else one
        for one in codelet.manifest.arguments
    )
    return codelet.with_keys(arguments=arguments) if codelet.language == "opencl" else codelet


def _launching(codelet: Codelet, **changes: object) -> Codelet:
    launch: Launch | None = codelet.manifest.launch
    return codelet.with_keys(launch=launch and launch.model_copy(update=changes))


def _term(extent: Value) -> str:
    return str(extent) if re.fullmatch(r"\w+(\([^()]*\))?", str(extent)) else f"({extent})"


def _released(name: str, place: definitions.Definition) -> Edit:
    """Lines keep their numbers."""
    if not place.is_directive:
        return Edit(*place.span, name)
    return Edit(
        place.start, place.span[1], f"/* {name} is tuned. */" + "\n" * place.value.count("\n")
    )


def _asking_for_its_value(name: str, code: str) -> list[Edit]:
    """A parameter is always defined, so `#ifdef` would hold for 0 too."""
    forms = {
        rf"ifdef\s+{name}\b": f"if {name}",
        rf"ifndef\s+{name}\b": f"if !{name}",
        rf"\bdefined(?:\s*\(\s*{name}\s*\)|\s+{name}\b)": name,
    }
    return [
        Edit(*found.span(), new) for old, new in forms.items() for found in re.finditer(old, code)
    ]


def _listing(codelet: Codelet, name: str, own: Value, listed: Sequence[Value]) -> Codelet:
    tuning = codelet.manifest.tuning
    values = (own, *(value for value in listed if repr(value) != repr(own)))
    changed = tuning.model_copy(update={"parameters": {**tuning.parameters, name: values}})
    return codelet.with_keys(tuning=changed)


def _without_option(name: str, flags: Sequence[str]) -> tuple[tuple[str, ...], str | None]:
    joined = "\n".join(flags).replace("-D\n", "-D").split("\n") if flags else []
    found = [re.fullmatch(rf"-D ?{name}(?:=(.*))?", flag) for flag in joined]
    given = [match[1] or "1" for match in found if match]
    rest = tuple(flag for flag, match in zip(joined, found, strict=True) if not match)
    return rest, given[-1] if given else None


def _with_template_argument(
    name: str, entry: str, texts: Mapping[str, str]
) -> tuple[str, str | None]:
    """The entry with the name in its argument's place, and that argument."""
    if not (written := re.fullmatch(r"(.*?)(\w+)(?:<(.*)>)?", entry)):
        return entry, None
    heading = rf"\btemplate\s*<([^;{{}}]*?)>(?:[^;{{}}<>()]|\([^;{{}}]*?\))*?\b{written[2]}\s*\("
    code = "\n".join(definitions.bare(path, text) for path, text in texts.items())
    for match in re.finditer(heading, code):
        declared = [part.partition("=") for part in _split(match[1])]
        names = [re.findall(r"\w+", own)[-1:] for own, _, _ in declared]
        arguments = _split(written[3] or "")
        if [name] in names:
            at = names.index([name])
            arguments += [default.strip() for _, _, default in declared[len(arguments) : at + 1]]
            if all(arguments):
                own, arguments[at] = arguments[at], name
                return f"{written[1]}{written[2]}<{', '.join(arguments)}>", own
    return entry, None


def _split(template_list: str) -> list[str]:
    parts = brackets.split(template_list, opening="<(", closing=">)")
    return [part.strip() for part in parts if part.strip()]


def _require_macro(name: str, codelet: Codelet, code: str, texts: Mapping[str, str]) -> None:
    if not re.search(rf"(?m)^[ \t]*#[ \t]*(?:(?:el)?if|pragma)\b.*\b{name}\b", code):
        advice = did_you_mean(name, set(definitions.identifiers(texts)) - {name})
        raise InputError(
            f'--param: {codelet.name} has no macro, constant or template argument "{name}".'
            f"{advice or ' Name one that its source defines.'}"
        )
