"""A codelet's entry: its signature, and whether the manifest agrees with it."""

import math
import re
from collections.abc import Iterator

from cti.codelet import expressions, schedule
from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.errors import InputError, did_you_mean
from cti.source import matching, reading
from cti.source.fortran import lines
from cti.source.program import Program
from cti.source.signature import Parameter, Signature

MAX_LISTED = 12


def signature(codelet: Codelet) -> Signature | None:
    """None if the source does not parse well enough to know it."""
    return reading.read(codelet).signature


def check(codelet: Codelet, where: str) -> None:
    """Raises InputError unless the arguments fit the entry. Syntax errors are left to a trial."""
    if codelet.manifest.steps:
        for one in _each_launch(codelet):
            check(one, f"{where}: {one.manifest.entry}")
        return
    _check_line_ends(codelet, where)
    program = reading.read(codelet)
    if problem := _entry_problem(codelet, program):
        raise InputError(f"{where}: entry: {problem}")
    found, arguments = program.signature, codelet.manifest.passed
    if found is None or program.problems or codelet.manifest.wrapper:
        return
    place = f"{found.file}:{found.line}"
    if codelet.language == "fortran" and found.returns in ("float128", "complex256"):
        raise InputError(f"{where}: entry: CTI cannot check the result at {place}. Return real(8).")
    as_bytes = {number for number, a in enumerate(arguments) if a.fields or a.memory}
    for number, parameter in enumerate(found.parameters):
        if number not in as_bytes and not matching.can_pass(parameter):
            raise InputError(f"{where}: entry: {unpassable(parameter, place, codelet.language)}")
    if len(arguments) != len(found.parameters):
        raise InputError(
            f"{where}: arguments: the manifest has {len(arguments)}, but {found.name} at {place} "
            f"takes {len(found.parameters)} ({', '.join(p.name for p in found.parameters)}). "
            "Give one [[arguments]] table for each, in that order."
        )
    pairs = list(zip(found.parameters, arguments, strict=True))
    values = {p.name: codelet.value(a) for p, a in pairs if not a.is_array}
    for parameter, argument in pairs:
        if problem := _argument_problem(codelet, parameter, argument, values):
            raise InputError(f'{where}: argument "{argument.name}" ({place}): {problem}')


def _check_line_ends(codelet: Codelet, where: str) -> None:
    """The preprocessor takes any, but gfortran itself reads such a file as one line."""
    if codelet.language != "fortran" or codelet.macros:
        return
    for source in codelet.manifest.sources:
        content = codelet.files[source].read().strip()
        is_one_line = b"\r" in content and b"\n" not in content
        if is_one_line and not lines.needs_preprocessor(source, codelet.flags):
            raise InputError(
                f"{where}: the lines of {source} end in CR alone, which gfortran cannot read. "
                "Save it with LF or CRLF."
            )


def _each_launch(codelet: Codelet) -> Iterator[Codelet]:
    """A codelet for each kernel that the baseline launches. Roles belong to the whole."""
    declared = {a.name: a for a in codelet.manifest.arguments}
    launches = {one.entry: one for one in schedule.of(codelet) if isinstance(one, schedule.Launch)}
    for entry, launch in launches.items():
        own = [declared[name] for name in launch.arguments]
        as_inputs = (a.model_copy(update={"role": "in"}) if a.is_output else a for a in own)
        yield codelet.with_keys(entry=entry, steps=(), arguments=tuple(as_inputs))


def unpassable(parameter: Parameter, place: str, language: str) -> str:
    fix = (
        'Describe a struct with "fields", and pass a struct or a vector with memory = "value".'
        if language in ("opencl", "cuda")
        else 'Add a function that takes numbers and arrays, or set "wrapper" in codelet.toml.'
    )
    return (
        f'CTI cannot pass the parameter "{parameter.name}" at {place}, which has the type '
        f"{parameter.spelling}. {fix}"
    )


def absent(entry: str, program: Program, sources: tuple[str, ...]) -> str:
    names = list(dict.fromkeys(definition.signature.name for definition in program.definitions))
    near = [name for name in names if name.endswith(f"::{entry}")]
    advice = f' Did you mean "{near[0]}"?' if near else did_you_mean(entry, names)
    listed = ", ".join(names[:MAX_LISTED]) + ", ..." * (len(names) > MAX_LISTED)
    fix = f"Choose among: {listed}." if names else "Add the file that defines it."
    return f'"{entry}" is not defined in {", ".join(sources)}.{advice} {fix}'


def _entry_problem(codelet: Codelet, program: Program) -> str | None:
    manifest = codelet.manifest
    entry, plain = manifest.entry, manifest.entry.partition("<")[0]
    if program.entry is None and (program.problems or manifest.wrapper):
        case = re.IGNORECASE if codelet.language == "fortran" else re.NOFLAG
        name = plain.rpartition("::")[2].removesuffix("()")
        word = re.compile(rf"\b{re.escape(name)}\b", case)
        occurs = any(word.search(file.text()) for file in codelet.code.values())
        return None if occurs else absent(entry, program, manifest.sources)
    if program.entry is None:
        if not any(d.is_template and d.signature.name == plain for d in program.definitions):
            return absent(entry, program, manifest.sources)
        return f'"{plain}" is a template. Give its arguments, as in "{plain}<float>".'
    if not manifest.is_native and not program.functions[program.entry].is_kernel:
        kernels = ", ".join(d.signature.name for d in program.definitions if d.is_kernel)
        marker = "__global__" if codelet.language == "cuda" else "__kernel"
        others = f", or choose among: {kernels}" if kernels else ""
        return f'"{entry}" is no kernel. Mark it {marker}{others}.'
    hidden = any(d.is_private and d.function == program.entry for d in program.definitions)
    if hidden and not manifest.wrapper:
        return f'"{entry}" is private to its module or host. Make it a public module procedure.'
    return None


def _argument_problem(
    codelet: Codelet, parameter: Parameter, argument: Argument, values: dict[str, int | float]
) -> str | None:
    if argument.fields or argument.memory:  # It is passed as bytes.
        return _role_problem(parameter, argument)
    return (
        matching.mismatch(parameter, argument.type, len(argument.shape or ()))
        or _role_problem(parameter, argument)
        or _shape_problem(codelet, parameter, argument, values)
    )


def _role_problem(parameter: Parameter, argument: Argument) -> str | None:
    if parameter.is_local and argument.role != "scratch":
        return f'the parameter "{parameter.name}" is in local memory. Set role = "scratch".'
    if parameter.is_const and argument.is_output:
        return (
            f'its role is "{argument.role}", but the parameter "{parameter.name}" is read-only. '
            'Set role = "in".'
        )
    return None


def _shape_problem(
    codelet: Codelet, parameter: Parameter, argument: Argument, values: dict[str, int | float]
) -> str | None:
    if not argument.is_array:
        return None
    shape = codelet.shape(argument)
    if parameter.passing == "reference" and math.prod(shape) != parameter.lanes:
        return (
            f'its shape is {list(shape)}, but the parameter "{parameter.name}" is one value. '
            f"Set shape = [{parameter.lanes}]."
        )
    declared = [_extent(written, values) for written in parameter.extents]
    if parameter.lanes > 1 or parameter.depth > 1 or _fits(shape, declared, codelet.order):
        return None
    shown = ", ".join("any" if extent is None else str(extent) for extent in declared)
    written = ", ".join(extent or "any" for extent in parameter.extents)
    return (
        f'its shape is {list(shape)}, but the parameter "{parameter.name}" is declared as '
        f"[{written}]{f', which is [{shown}]' * (shown != written)}. Give it that shape."
    )


def _extent(written: str | None, values: dict[str, int | float]) -> int | None:
    try:
        return None if written is None else int(expressions.evaluate(written, values))
    except expressions.ExpressionError:
        return None


def _fits(shape: tuple[int, ...], declared: list[int | None], order: str) -> bool:
    """Another grouping of the same elements fits too, such as a flat shape for a matrix."""
    if order == "F":
        shape, declared = shape[::-1], declared[::-1]
    if declared[:1] == [1]:  # As in `a(1)` or `a[static 1]`, which mean any length.
        declared = [None, *declared[1:]]
    if len(shape) == len(declared):
        return all(wanted in (None, given) for wanted, given in zip(declared, shape, strict=True))
    known = math.prod(extent for extent in declared if extent)
    if declared and None not in declared:
        return math.prod(shape) == known
    return math.prod(shape) % known == 0
