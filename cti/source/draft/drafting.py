"""From a source file and a few options to a checked codelet."""

import re
from pathlib import Path
from typing import Any

from cti.codelet import manifest_text, validation
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.codelet.manifest import name_like
from cti.errors import InputError, did_you_mean
from cti.source import entry
from cti.source import model as m
from cti.source.draft import damage, given, launch, sizing, source, unset, writing
from cti.source.draft.arguments import Arguments
from cti.source.draft.inference import Inference
from cti.source.draft.options import Draft, DraftOptions
from cti.source.program import Program


def draft(path: Path, options: DraftOptions) -> Draft:
    """Raises one InputError that names all that neither the source nor the options tell."""
    loaded = source.load(path, options)
    try:
        found = Inference(loaded, options)
        unset.refuse(path, loaded, found.reached)
        damage.refuse_baseless(path, found)
        sizing.solve(found)
        if found.is_kernel:
            launch.solve(found)
        arguments = Arguments(found)
        manifest = _manifest(path, found, arguments)
        _require_complete(path, found, arguments, manifest)
    except ExpressionError as error:
        raise InputError(f"{path}: in the options: {error}") from None
    manifest_text.validate(manifest, str(path))
    written = writing.toml(manifest)
    files = loaded.gathered.files | {data.name: data.file for data in found.data.values()}
    codelet = Codelet(manifest_text.parse(written, str(path)), files, written)
    _validate(path, found, codelet)
    entry.check(codelet, str(path))
    notes = [*loaded.notes, *found.notes, *arguments.notes, *_launch_notes(found, manifest)]
    return Draft(codelet, tuple(notes))


def _validate(path: Path, found: Inference, codelet: Codelet) -> None:
    """A data file that does not fit may be right, and a guess wrong."""
    origins = {data.name: str(data.path) for data in found.data.values()}
    try:
        validation.check(codelet, str(path), origins)
    except InputError as error:
        unfit = (a for a in codelet.arrays if a.file and f'argument "{a.name}"' in str(error))
        used = set(given.names_in(*(str(extent) for a in unfit for extent in a.shape or ())))
        guesses = (
            f" CTI guessed {name} = {value}; --size {name}=NUMBER sets it."
            for name, value in found.guessed.items()
            if used & {name, *given.names_in(value)}
        )
        raise InputError(f"{error}{''.join(guesses)}") from None


def _manifest(path: Path, found: Inference, arguments: Arguments) -> dict[str, Any]:
    loaded, options = found.source, found.options
    name = loaded.signature.name
    stem = (
        name.partition("<")[0].rpartition("::")[2] if path.stem.lower() == "kernel" else path.stem
    )
    defined = [f"-D{macro}={options.sizes[size]}" for size, macro in loaded.macros.items()]
    flags = [*loaded.flags, *defined]
    if options.flags is None and flags and not found.is_kernel:
        flags.insert(0, "-O2")
    grid = {
        key: [launch.written(extent) for extent in extents]
        for key, extents in (("global", found.total), ("local", found.local))
        if extents
    }
    used = set(given.names_in(*_expressions(arguments.tables, grid), *arguments.conditions))
    tuning = {"constraints": arguments.conditions, "parameters": dict(options.parameters)}
    manifest = {
        "format": 1,
        "name": options.name or name_like(stem),
        "language": loaded.language,
        "sources": loaded.gathered.sources,
        "entry": name,
        "compiler": options.compiler,
        "flags": flags,
        "includes": loaded.gathered.includes,
        "sizes": {size: value for size, value in found.sizes.items() if size in used},
        "arguments": arguments.tables,
        "launch": grid,
        "tuning": {key: value for key, value in tuning.items() if value},
    }
    return {
        key: v for key, v in manifest.items() if v or (key == "flags" and options.flags is not None)
    }


def _expressions(tables: list[dict[str, Any]], grid: dict[str, list[int | str]]) -> list[str]:
    written = [extent for extents in grid.values() for extent in extents]
    for table in tables:
        written += [table.get("value", 0), *table.get("shape", ()), *table.get("range", ())]
    return [text for text in written if isinstance(text, str)]


def _require_complete(
    path: Path, found: Inference, arguments: Arguments, manifest: dict[str, Any]
) -> None:
    options, loaded = found.options, found.source
    used = set(given.names_in(*_expressions(arguments.tables, manifest.get("launch", {}))))
    sizes = [size for size in found.unknown_sizes if size in used]
    macros = {macro.lower() for macro in loaded.undefined}
    sizes = [*(size for size in sizes if size.lower() not in macros), *loaded.undefined]
    lacks = {f"--size {size}=NUMBER": f"the size {size}" for size in sizes}
    if None in found.total:
        lacks[f"--global {','.join(['COUNT'] * len(found.total))}"] = "the number of work-items"
    else:  # Otherwise the shapes may follow from it.
        ranks = {array.name: len(array.extents) for array in found.arrays}
        for name in arguments.shapeless:
            lacks[f"--shape {name}={','.join(['EXTENT'] * ranks[name])}"] = f"the shape of {name}"
    if found.unknown_group:
        lacks[f"--local {','.join(['COUNT'] * len(found.local))}"] = "the work-group's size"
    names = [parameter.name for parameter in loaded.signature.parameters]
    faults = list(found.faults)
    for size in options.sizes:
        is_used = (
            size in {*used, *loaded.macros}
            or given.parameter_named(size, names)
            or _fixed_value(size, found) == str(options.sizes[size])
        )
        if not is_used and not (arguments.shapeless or None in found.total):
            faults.append(f"--size {size}: {_why_unused(size, found, sizes)}")
        elif not is_used and (near := did_you_mean(size, sizes)):
            faults.append(f"--size {size}: nothing has this name.{near}")
    if not loaded.signature.parameters and (shared := _global_arrays(loaded.program)):
        faults.append(
            f"It works on the global {', '.join(shared)}, which CTI can neither fill nor check. "
            "Make each a parameter of the function."
        )
    if lacks:
        *others, last = lacks.values()
        listed = f"{', '.join(others)} or {last}" if others else last
        faults.append(f"CTI cannot infer {listed}. Add {' '.join(lacks)}.")
        faults += [data.doubt for data in found.data.values() if data.doubt]
    if loaded.undefined:
        faults.append(f"To tune a macro, give --param {loaded.undefined[0]}=A,B instead.")
    if faults:
        raise InputError(f"{path}: {loaded.signature.name}: {' '.join(faults)}")


def _global_arrays(program: Program) -> list[str]:
    variables = (declared.variable for declared in program.globals)
    return [v.name for v in variables if isinstance(v.type, m.Array | m.Pointer) and not v.is_const]


def _definition(size: str, found: Inference) -> re.Match[str] | None:
    code = "\n".join(file.text() for file in found.source.gathered.files.values())
    return re.search(rf"#\s*define\s+({re.escape(size)})\b[ \t(]*(\w*)", code, re.IGNORECASE)


def _fixed_value(size: str, found: Inference) -> str | None:
    return fixed[2] if (fixed := _definition(size, found)) else None


def _why_unused(size: str, found: Inference, lacking: list[str]) -> str:
    if fixed := _definition(size, found):
        return (
            f"the source fixes {fixed[1]}. Leave the option out, "
            f"or put the #define under #ifndef {fixed[1]}."
        )
    known = [*lacking, *(name for name in found.sizes if name not in found.options.sizes)]
    return f"nothing has this name.{did_you_mean(size, known) or ' Remove it.'}"


def _launch_notes(found: Inference, manifest: dict[str, Any]) -> list[str]:
    stated = {"global": found.options.launch_global, "local": found.options.launch_local}
    return [
        f"The {key} size is [{', '.join(map(str, extents))}] (--{key} sets another)."
        for key, extents in manifest.get("launch", {}).items()
        if not stated[key]
    ]
