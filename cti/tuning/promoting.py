"""Turning a codelet's macros, constants and template arguments into tuning parameters."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.codelet.files import File
from cti.errors import InputError, did_you_mean
from cti.source import brackets, typed
from cti.tuning import definitions
from cti.tuning.definitions import Edit, Kind

RELEASED = "/* {} is tuned. */"
"""What takes the place of a `#define`."""
REMARK = r"([ \t]*(?://[^\r\n\\]*|/\*[^\r\n]*\*/[ \t]*)(?=\r?\n))?"
VALUE_MACRO = r"#[ \t]*define[ \t]+(\w+)[ \t]+\(?\d"
MACROS_SHOWN = 12


@dataclass(frozen=True)
class Additions:
    """What the options of `cti tune` add to a codelet."""

    lists: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    constraints: Sequence[str] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)
    local: Sequence[Value] = ()
    total: Sequence[Value] = ()

    def __bool__(self) -> bool:
        return any(dataclasses.astuple(self))

    def names(self, name: str) -> bool:
        """Whether the launch or a constraint does."""
        return definitions.mentions(name, repr([self.local, self.total, self.constraints]))

    def replaced_by(self, name: str, codelet: Codelet) -> str | None:
        """The side of the codelet's group whose place the name takes."""
        launch = codelet.manifest.launch
        sides = zip(self.local, (launch and launch.local) or (), strict=False)
        return next((str(codelet.evaluate(old)) for new, old in sides if new == name), None)


@dataclass(frozen=True)
class Promoted:
    codelet: Codelet
    place: str
    """Where its value came from, in words. Empty if it was a parameter already."""


def promoted(
    codelet: Codelet, name: str, listed: Sequence[Value], added: Additions | None = None
) -> Promoted:
    """The codelet's own value comes first in the list, so the baseline stays what it was."""
    if name in codelet.manifest.sizes:
        raise InputError(f"--param: {name} is a size of {codelet.name}. Set it with --size.")
    if name in codelet.parameters:
        return Promoted(_listing(codelet, name, codelet.parameters[name], listed), "")
    texts = _texts(codelet)
    found = [d for path, text in texts.items() for d in definitions.in_source(name, path, text)]
    found = [place for place in found if place.kind is not Kind.OPTION]
    flags, given = _without_option(name, codelet.manifest.flags or ())
    entry, argument = _with_template_argument(name, codelet.manifest.entry, texts)
    code = "\n".join(definitions.bare(path, text) for path, text in texts.items())
    kinds = {one.kind for one in found}
    is_switch = Kind.DEFAULT not in kinds and definitions.is_switch(name, code, listed)

    deciding = definitions.deciding(found)
    written: str | None
    if deciding and (given is None or deciding[0].kind is not Kind.DEFAULT):
        written, place = _agreed(name, deciding), f"{deciding[0].file}:{deciding[0].line}"
    elif given is not None:
        written, place = given, f"the flag -D{name}"
    elif argument is not None:
        written, place = argument, f"a template argument of {codelet.manifest.entry}"
    elif added and added.names(name) and not definitions.mentions(name, code):
        written, place = added.replaced_by(name, codelet), "not in the source"
    else:
        if not is_switch:
            _require_macro(name, codelet, code, texts)
        written, place = (
            "0" if _is_read_as_zero(name, code) else None,
            "a macro that nothing defined",
        )
    if is_switch:
        written = "1" if found or given is not None else "0"
    own = listed[0] if written is None else definitions.as_listed(written, listed)

    files = dict(codelet.files)
    for path, text in texts.items():
        edits = [_released(name, one) for one in found if one.file == path]
        if is_switch:
            edits += _asking_for_its_value(name, definitions.bare(path, text))
        if argument is not None or Kind.CONSTANT in kinds:
            edits += _renamed(name, path, text, edits)
        if edits:
            files[path] = File.of(definitions.encoded(definitions.edited(text, edits)))
    keys: dict[str, object] = {"entry": entry} | ({} if given is None else {"flags": flags})
    changed = dataclasses.replace(codelet, files=files).with_keys(**keys)
    return Promoted(_listing(changed, name, str(written) if own is None else own, listed), place)


def standing_alone(original: Codelet, tuned: Codelet, *, stays_tunable: bool) -> Codelet:
    """`tuned` with the values of its promoted parameters written back, for the person's own build.

    Where it stays tunable they are defaults, which a macro of the same name overrides.
    """
    before, after = _texts(original), _texts(tuned)
    texts = dict(after)
    for name in (name for name in tuned.parameters if name not in original.parameters):
        value = tuned.macros[name]
        is_renamed = _mention(f"{name}_", texts) and not _mention(f"{name}_", before)
        has_place = any(RELEASED.format(name) in text for text in texts.values())
        for path, text in texts.items():
            if is_renamed and not stays_tunable:
                text = _named_again(name, value, path, text)
            elif not has_place and _mention(name, {path: text}):
                start = int(text.startswith("\ufeff"))
                text = text[:start] + RELEASED.format(name) + typed.line_end(text) + text[start:]
            texts[path] = _defined_again(name, value, path, text, is_default=stays_tunable)
    changed = {p: File.of(definitions.encoded(t)) for p, t in texts.items() if t != after[p]}
    return dataclasses.replace(tuned, files={**tuned.files, **changed})


def held_by_source(original: Codelet, tuned: Codelet) -> list[str]:
    """The promoted parameters that a macro from outside cannot set in the person's own source."""
    before, after = _texts(original), _texts(tuned)
    code = "\n".join(definitions.bare(*each) for each in before.items())

    def is_held(name: str, listed: Sequence[Value]) -> bool:
        kinds = {d.kind for each in before.items() for d in definitions.in_source(name, *each)}
        is_renamed = _mention(f"{name}_", after) and not _mention(f"{name}_", before)
        is_switch = Kind.DEFAULT not in kinds and definitions.is_switch(name, code, listed)
        return is_renamed or is_switch or bool(kinds & {Kind.MACRO, Kind.CONSTANT})

    lists = tuned.manifest.tuning.parameters
    return [n for n in lists if n not in original.parameters and is_held(n, lists[n])]


def released(codelet: Codelet) -> list[str]:
    """The parameters whose `#define` was taken out of its source."""
    code = "\n".join(_texts(codelet).values())
    return [name for name in codelet.parameters if RELEASED.format(name) in code]


def overridden(
    codelet: Codelet, *, surely: bool = False
) -> Iterator[tuple[str, definitions.Definition]]:
    """The parameters that the source defines anew, so that all their values may run alike.

    `surely` leaves out a definition under any condition, such as `#ifndef kernel_tuner`.
    """
    texts = _texts(codelet)
    for name in codelet.manifest.tuning.parameters:
        found = (one for each in texts.items() for one in definitions.in_source(name, *each))
        macros = (one for one in found if one.kind is Kind.MACRO)
        sure = (one for one in macros if not (surely and _is_conditional(one, texts[one.file])))
        if plain := next(sure, None):
            yield name, plain


def with_defaults(codelet: Codelet, names: Iterable[str]) -> tuple[Codelet, list[str]]:
    """With those parameters' values under their `#ifndef`; and the names that have no such line."""
    files, lacking = dict(codelet.files), dict.fromkeys(names)
    wanted = list(lacking)
    for path, text in _texts(codelet).items():
        edits = []
        for name in wanted:
            for one in definitions.in_source(name, path, text):
                if one.kind is Kind.DEFAULT and one.value:
                    lacking.pop(name, None)
                    edits.append(Edit(*one.span, codelet.macros[name]))
        if (edited := definitions.edited(text, edits)) != text:
            files[path] = File.of(definitions.encoded(edited))
    return dataclasses.replace(codelet, files=files), list(lacking)


def _is_conditional(place: definitions.Definition, text: str) -> bool:
    before = definitions.bare(place.file, text)[: place.start]
    words = re.findall(rf"(?m){definitions.DIRECTIVE}(if|endif)", before)
    return words.count("if") > words.count("endif")


def _texts(codelet: Codelet) -> dict[str, str]:
    return {path: definitions.decoded(file.read()) for path, file in codelet.code.items()}


def _mention(name: str, texts: Mapping[str, str]) -> bool:
    return any(definitions.mentions(name, definitions.bare(*each)) for each in texts.items())


def _defined_again(name: str, value: str, path: str, text: str, *, is_default: bool) -> str:
    place, directive = RELEASED.format(name), f"#define {name} {value}"
    plain = text.replace(place, directive)
    if is_default and any(d.kind is Kind.MACRO for d in definitions.in_source(name, path, plain)):
        line_end = typed.line_end(text)

        def guarded(found: re.Match[str]) -> str:
            return line_end.join([f"#ifndef {name}", directive + (found[1] or ""), "#endif"])

        return re.sub(re.escape(place) + REMARK, guarded, text)
    return plain


def _named_again(name: str, value: str, path: str, text: str) -> str:
    uses = re.finditer(rf"\b{name}(_?)\b", definitions.bare(path, text))
    return definitions.edited(text, (Edit(*use.span(), name if use[1] else value) for use in uses))


def _agreed(name: str, deciding: Sequence[definitions.Definition]) -> str:
    first = deciding[0]
    if other := next((one for one in deciding if one.value != first.value), None):
        lines = " and ".join(f"{one.file}:{one.line}" for one in (first, other))
        raise InputError(f"--param: {lines} give {name} different values. Keep one.")
    return first.value


def _is_read_as_zero(name: str, code: str) -> bool:
    """As `#if` reads a macro that nothing defines."""
    is_tested = re.search(rf"(?m)^[ \t]*#[ \t]*(?:el)?if\b.*\b{name}\b", code)
    return bool(is_tested) and not re.search(rf"(?:ifn?def|defined)[\s(]+{name}\b", code)


def _renamed(name: str, path: str, text: str, others: Sequence[Edit]) -> list[Edit]:
    """A constant or a template's parameter gets another name, or the macro would take its place."""
    case = re.IGNORECASE if definitions.is_fortran(path) else re.NOFLAG
    uses = re.finditer(rf"\b{name}\b", definitions.bare(path, text), case)
    free = (use for use in uses if not any(e.start <= use.start() < e.end for e in others))
    return [Edit(*use.span(), f"{name}_") for use in free]


def _released(name: str, place: definitions.Definition) -> Edit:
    """Lines keep their numbers."""
    if not place.is_directive:
        return Edit(*place.span, name)
    line_ends = "".join(re.findall(r"\r?\n", place.value))
    return Edit(place.start, place.span[1], RELEASED.format(name) + line_ends)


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
    bracket = r"\((?:[^;{}()]|\((?:[^;{}()]|\([^;{}()]*\))*\))*\)"  # As in __launch_bounds__(…).
    heading = rf"\btemplate\s*<([^;{{}}]{{0,999}}?)>(?:[^;{{}}<>()]|{bracket})*?\b{written[2]}\s*\("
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
        macros = dict.fromkeys([*codelet.parameters, *re.findall(VALUE_MACRO, code)])
        if macros and not advice:
            advice = f" It has {', '.join([*macros][:MACROS_SHOWN])}."
        raise InputError(
            f'--param: {codelet.name} has no macro, constant or template argument "{name}".'
            f"{advice or ' Name one that its source defines, or that --local uses.'}"
        )
