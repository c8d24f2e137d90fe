"""Reading a codelet from its folder, and writing one."""

import codecs
from collections.abc import Mapping
from pathlib import Path

from cti.codelet import file_names, includes, manifest_text, validation
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME, Manifest
from cti.errors import InputError, did_you_mean

MAX_SOURCE_BYTES = 16 << 20


def read(folder: Path, where: str | None = None, sizes: Mapping[str, int] | None = None) -> Codelet:
    """The codelet in `folder`, checked but for its signature. `where` names it in messages."""
    where = where or str(folder / FILE_NAME)
    try:
        with (manifest_in(folder) or folder / FILE_NAME).open("rb") as stream:
            written = stream.read(manifest_text.MAX_BYTES + 1)
        manifest = manifest_text.parse(written, where)
        if sizes:
            manifest = _resized(manifest, sizes, where)
            written = manifest_text.render(manifest, written)
        codelet = Codelet(manifest, _files(folder, manifest, where), written)
    except OSError as error:
        raise InputError(f"{where}: cannot read {error.filename}: {error.strerror}.") from None
    validation.check(codelet, where)
    return codelet


def manifest_in(folder: Path) -> Path | None:
    return file_names.find(folder, FILE_NAME)


def check_source(file: Path, place: str) -> None:
    """`place` ends with the file's name."""
    _check_size(file, place)
    with file.open("rb") as stream:
        if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise InputError(
                f"{place} is in UTF-16, which compilers do not read. Save it as UTF-8."
            )


def write(codelet: Codelet, folder: Path) -> None:
    for path, file in contents(codelet).items():
        file.copy_to(folder / path)


def contents(codelet: Codelet) -> dict[str, File]:
    """Every file of the codelet's folder, the manifest too."""
    manifest = manifest_text.render(codelet.manifest, codelet.written)
    return {FILE_NAME: File.of(manifest), **codelet.files}


def _check_size(source: Path, place: str) -> None:
    if source.stat().st_size > MAX_SOURCE_BYTES:
        raise InputError(f"{place} is over {MAX_SOURCE_BYTES >> 20} MiB. Put data in data files.")


def _resized(manifest: Manifest, sizes: Mapping[str, int], where: str) -> Manifest:
    for name in sizes.keys() - manifest.sizes.keys():
        advice = (
            did_you_mean(name, manifest.sizes) or f" It has {', '.join(manifest.sizes) or 'none'}."
        )
        raise InputError(f'{where}: [sizes] has no "{name}" for --size to set.{advice}')
    return manifest.model_copy(update={"sizes": {**manifest.sizes, **sizes}})


def _files(folder: Path, manifest: Manifest, where: str) -> dict[str, File]:
    found = _code(folder, manifest, where)
    for argument in manifest.arguments:
        for path in filter(None, (argument.file, argument.expected)):
            found[path] = _located(folder, path, f'{where}: argument "{argument.name}"')
    for key, named in (("image", manifest.image), ("returned", manifest.returned)):
        if named:
            found[named] = _located(folder, named, f"{where}: {key}")
    return {path: File.at(found[path]) for path in sorted(found)}


def _code(folder: Path, manifest: Manifest, where: str) -> dict[str, Path]:
    """The files that the manifest names for compiling, and those that they include."""
    keys = dict.fromkeys(manifest.sources, "sources") | dict.fromkeys(manifest.parts, "[parts]")
    if manifest.wrapper:
        keys[manifest.wrapper] = "wrapper"
    for path, key in keys.items():
        check_source(_located(folder, path, f"{where}: {key}"), f"{where}: {key}: {path}")
    search = includes.search_folders(manifest)
    if outside := [path for path in search if path.split("/")[0] == ".."]:
        raise InputError(
            f'{where}: includes: "{outside[0]}" is outside the folder. '
            "Copy its headers into the folder, or give an absolute path."
        )

    def find(root: Path, path: str) -> Path | None:
        """In an #include the case counts, or a project's Math.h would be taken for <math.h>."""
        if file := file_names.find(root, path, any_case=path in keys):
            _check_size(file, f"{where}: {path}")
        return file

    paths = includes.closure(folder, [*keys, *includes.forced_headers(manifest)], search, find)
    return {path: _located(folder, path, where) for path in paths}


def _located(folder: Path, path: str, place: str) -> Path:
    if (file := file_names.find(folder, path)) is None:
        neighbours = (other.name for other in (folder / path).parent.glob("*"))
        advice = did_you_mean(Path(path).name, neighbours) or " Add the file, or correct the name."
        raise InputError(f"{place}: {path} is not in the folder.{advice}")
    if not file.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{place}: {path} links to a file outside the folder. Copy it in.")
    return file
