"""Importing codelets: from folders, folders of those, archives, T1 problems and bare sources."""

import contextlib
import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from cti import cache, decoding, documents
from cti.codelet import bundle, file_names, folder, manifest
from cti.codelet.codelet import Codelet
from cti.codelet.sourceless import Sourceless
from cti.errors import InputError
from cti.repository import codelets, models
from cti.repository.sharing import PRIVATE, Audience
from cti.tuning import promoting
from cti.workflows.progress import SILENT, Progress

if TYPE_CHECKING:
    from cti.source.draft import DraftOptions

MAX_DEPTH = 8
PARALLEL = re.compile(r"(pragma +|\$)omp +parallel", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    """A codelet that has passed every check, and is not stored yet."""

    codelet: Codelet | Sourceless
    assumptions: tuple[str, ...] = ()
    """What was guessed, above all for one drafted from a source file."""


@dataclass(frozen=True)
class Imported:
    row: models.Codelet
    is_new: bool
    assumptions: tuple[str, ...]


def import_paths(
    paths: Sequence[Path],
    owner: User,
    options: "DraftOptions",
    audience: Audience | None = None,
    progress: Progress = SILENT,
) -> list[Imported]:
    """Stores all that the paths hold or, if anything is wrong, nothing."""
    with contextlib.ExitStack() as stack:
        found = [
            one for path in paths for one in stack.enter_context(read(path, options, progress))
        ]
        return store(found, owner, audience, name=options.name, progress=progress)


def store(
    found: Sequence[Found],
    owner: User,
    audience: Audience | None = None,
    *,
    name: str | None = None,
    foreign: bool = False,
    progress: Progress = SILENT,
) -> list[Imported]:
    if name is not None and len(found) > 1:
        raise InputError(f"--name is for one codelet, and there are {len(found)}. Leave it out.")
    distinct = {(one.codelet.name, one.codelet.digest): one for one in found}
    for shared, count in Counter(own_name for own_name, _ in distinct).items():
        if count > 1:
            raise InputError(
                f'{count} different codelets are named "{shared}". Rename all but one.'
            )
    chosen = [_renamed(one.codelet, name) for one in distinct.values()]
    progress.working("Storing")
    own = owner.codelets.filter(name__in=[one.name for one in chosen])
    were_shared = set(own.exclude(visibility=PRIVATE.visibility).values_list("id", flat=True))
    earlier = {row.id: row.current for row in own.select_related("current")}
    stored = codelets.store(chosen, owner, audience, foreign=foreign)

    def notes(one: Found, row: models.Codelet) -> Iterator[str]:
        yield from (*one.assumptions, *_cautions(one.codelet))
        yield from (*_left_behind(row, earlier.get(row.id)), *_withdrawal(row, were_shared))

    return [
        Imported(row, is_new, tuple(notes(one, row)))
        for (row, is_new), one in zip(stored, distinct.values(), strict=True)
    ]


@contextlib.contextmanager
def read(
    path: Path,
    options: "DraftOptions | None" = None,
    progress: Progress = SILENT,
    where: str | None = None,
    max_bytes: int = bundle.MAX_BYTES,
) -> Iterator[list[Found]]:
    """What `path` holds. An archive's files last until the block ends; `where` is its name."""
    where = where or str(path)
    if not os.access(path, os.R_OK):
        problem = "cannot be read" if os.path.lexists(path) else "does not exist"
        raise InputError(
            f"{where} {problem}. Give a codelet's folder, an archive or a source file."
        )
    if path.name.lower() == manifest.FILE_NAME:
        path, where = path.parent, str(path.parent)
    if path.is_dir():
        yield _read_folders(path, where, options, progress)
    elif where.lower().endswith(documents.SUFFIXES):
        with cache.scratch() as converted:
            yield [_read_problem(path, converted)]
    elif where.lower().endswith(bundle.SUFFIXES) or options is None:
        with cache.scratch() as unpacked:
            progress.working(f"Unpacking {where}")
            bundle.unpack(path, unpacked, where, max_bytes)
            yield _read_folders(unpacked, where, options, progress)
    else:
        from cti.source import draft

        progress.working(f"Reading {where}")
        drafted = draft.draft(path, options)
        for name, plain in promoting.overridden(drafted.codelet, surely=True):
            raise InputError(
                f"--param: {plain.file}:{plain.line} sets {name} itself. Import it without this "
                "option, and give that to `cti tune`, which takes the place of your #define."
            )
        yield [Found(drafted.codelet, drafted.assumptions)]


def _read_problem(path: Path, converted: Path) -> Found:
    from cti.codelet import t1
    from cti.source import entry

    codelet, notes = t1.read(path, converted)
    if isinstance(codelet, Codelet):
        entry.check(codelet, str(path))
    return Found(codelet, tuple(notes))


def _read_folders(
    root: Path, where: str, options: "DraftOptions | None", progress: Progress
) -> list[Found]:
    from cti.source import entry

    folders = list(_codelet_folders(root, MAX_DEPTH))
    if not folders:
        raise InputError(
            f"{where} holds no {manifest.FILE_NAME}.{_near_miss(root)} Add one, or import the "
            "kernel's source file and CTI drafts it."
        )
    found = []
    for done, path in enumerate(folders):
        shown = str(where / path.relative_to(root) / manifest.FILE_NAME)
        progress.working(f"Checking {shown}", done, len(folders))
        codelet = folder.read(path, shown, sizes=_sizes(options, shown))
        entry.check(codelet, shown)
        found.append(Found(codelet, tuple(_respelled(codelet, path))))
    return found


def _codelet_folders(root: Path, depth: int) -> Iterator[Path]:
    if folder.manifest_in(root):
        yield root
    elif depth:
        for child in sorted(root.glob("*/")):
            if not child.name.startswith((".", "__MACOSX")):
                yield from _codelet_folders(child, depth - 1)


def _respelled(codelet: Codelet, root: Path) -> Iterator[str]:
    for path in (manifest.FILE_NAME, *codelet.code):
        found = file_names.find(root, path)
        if found and (spelled := found.relative_to(root).as_posix()) != path:
            shown = decoding.text(os.fsencode(spelled))
            yield f"{shown} differs from {path} in case or accents. Patches need it renamed."


def _near_miss(root: Path) -> str:
    """Notepad saves codelet.toml.txt, and a browser codelet (1).toml."""
    files = (file for pattern in ("[!.]*", "*/[!.]*") for file in root.glob(pattern))
    near = (file.name for file in files if re.fullmatch(r"codelet.*\.toml.*", file.name, re.I))
    return f" If {name} is it, rename that." if (name := next(near, None)) else ""


def _sizes(options: "DraftOptions | None", where: str) -> dict[str, int]:
    if options is None:
        return {}
    if options != type(options)(name=options.name, sizes=options.sizes):
        raise InputError(
            f"{where}: only --name, --size, --public and --group apply to a codelet that has a "
            "manifest. Edit the manifest instead."
        )
    return dict(options.sizes)


def _cautions(codelet: Codelet | Sourceless) -> Iterator[str]:
    """A baseline that is slower than the person's own build would inflate every gain."""
    if isinstance(codelet, Sourceless):
        return
    if codelet.manifest.is_native and not any(flag.startswith("-O") for flag in codelet.flags):
        yield "The flags have no -O, so the baseline is not optimized. Add the level that you use."
    for name, plain in promoting.overridden(codelet):
        yield (
            f"{plain.file}:{plain.line} defines {name} anew, so its values may all run alike. "
            f"Put that line under #ifndef {name}."
        )
    is_parallel = any(PARALLEL.search(file.text()) for file in codelet.code.values())
    if is_parallel and not any("openmp" in flag for flag in codelet.flags):
        yield "Its OpenMP directives do nothing without -fopenmp in the flags, beside an -O level."


def _left_behind(row: models.Codelet, earlier: models.Revision | None) -> Iterator[str]:
    if earlier and earlier != row.revision and (count := earlier.trials.count()):
        yield (
            f"This is another revision. The earlier one keeps its {count:,} "
            f"trial{'s' * (count > 1)}, and any variants and --param lists. The same import or "
            "`cti tune` command as then brings it back."
        )


def _withdrawal(row: models.Codelet, shared: set[int]) -> Iterator[str]:
    if row.id in shared and row.visibility == PRIVATE.visibility:
        yield f"{row.name} was shared. With this new revision, it is private until shared again."


def _renamed(codelet: Codelet | Sourceless, name: str | None) -> Codelet | Sourceless:
    try:
        name = manifest.checked_name(codelet.name if name is None else name)
    except ValueError as error:
        raise InputError(f"--name: {error}") from None
    if isinstance(codelet, Sourceless):
        return dataclasses.replace(codelet, name=name)
    return codelet if name == codelet.name else codelet.with_keys(name=name)
