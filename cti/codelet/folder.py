"""Reading a codelet from its folder, and writing one."""

from collections.abc import Mapping
from pathlib import Path

from cti.codelet import includes, manifest_text, validation
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME, Manifest
from cti.errors import InputError, did_you_mean

MAX_SOURCE_BYTES = 16 << 20


def read(folder: Path, where: str | None = None, sizes: Mapping[str, int] | None = None) -> Codelet:
    """The codelet in `folder`, checked but for its signature. `where` names it in messages."""
    where = where or str(folder / FILE_NAME)
    try:
        with (folder / FILE_NAME).open("rb") as stream:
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


def write(codelet: Codelet, folder: Path) -> None:
    for path, file in contents(codelet).items():
        file.copy_to(folder / path)


def contents(codelet: Codelet) -> dict[str, File]:
    """Every file of the codelet's folder, the manifest too."""
    manifest = manifest_text.render(codelet.manifest, codelet.written)
    return {FILE_NAME: File.of(manifest), **codelet.files}


def _resized(manifest: Manifest, sizes: Mapping[str, int], where: str) -> Manifest:
    for name in sizes.keys() - manifest.sizes.keys():
        advice = (
            did_you_mean(name, manifest.sizes) or f" It has {', '.join(manifest.sizes) or 'none'}."
        )
        raise InputError(f'{where}: [sizes] has no "{name}" for --size to set.{advice}')
    return manifest.model_copy(update={"sizes": {**manifest.sizes, **sizes}})


def _files(folder: Path, manifest: Manifest, where: str) -> dict[str, File]:
    code = dict.fromkeys(manifest.sources, "sources") | dict.fromkeys(manifest.parts, "[parts]")
    if manifest.wrapper:
        code[manifest.wrapper] = "wrapper"
    data = {
        path: f'argument "{argument.name}"'
        for argument in manifest.arguments
        for path in (argument.file, argument.expected)
        if path
    }
    data |= {path: key for key in ("image", "returned") if (path := getattr(manifest, key))}
    for path, key in (code | data).items():
        _check_present(folder, path, f"{where}: {key}")
        if path in code and (folder / path).stat().st_size > MAX_SOURCE_BYTES:
            raise InputError(f"{where}: {key}: {path} is over 16 MiB. Put data in data files.")
    search = includes.search_folders(manifest)
    if outside := [path for path in search if path.split("/")[0] == ".."]:
        raise InputError(
            f'{where}: includes: "{outside[0]}" is outside the folder. '
            "Copy its headers into the folder, or give an absolute path."
        )
    included = includes.closure(folder, [*code, *includes.forced_headers(manifest)], search)
    for path in included:
        _check_present(folder, path, where)
    return {path: File.at(folder / path) for path in sorted({*included, *data})}


def _check_present(folder: Path, path: str, place: str) -> None:
    file = folder / path
    if not file.is_file():
        neighbours = (other.name for other in file.parent.glob("*"))
        advice = did_you_mean(file.name, neighbours) or " Add the file, or correct the name."
        raise InputError(f"{place}: {path} is not in the folder.{advice}")
    if not file.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{place}: {path} links to a file outside the folder. Copy it in.")
