"""What a person can take away from a server, each as a named stream. None of it builds code."""

import io
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import PurePosixPath
from shutil import copyfileobj
from typing import IO

from cti import cache
from cti.codelet import folder
from cti.errors import NotFoundError, UnavailableError
from cti.repository import codelets, models
from cti.workflows import subject
from cti.workflows.codelets import exporting, patches
from cti.workflows.jobs import fleet
from cti.workflows.searches import result_files

RESULT_SUFFIXES = {"csv": ".csv"}
COMPRESSED_BYTES = 1 << 20
"""Larger files are data, which is slow to compress and gains little."""


@dataclass(frozen=True)
class Download:
    name: str
    stream: IO[bytes]
    content_type: str = "application/octet-stream"


def patch(
    row: models.Codelet,
    device: str = "",
    *,
    threads: bool,
    exact: bool = False,
    source_only: bool = False,
) -> Download:
    with subject.opened(row) as about:
        try:
            chosen = fleet.usual_device(about, device)
            best = exporting.best(about, chosen, exact=exact, threads=threads)
        except UnavailableError as error:  # The winning recipe's plugin is gone.
            raise NotFoundError(str(error)) from None
    if best.trial is None:
        raise NotFoundError(f"No recipe has a confirmed gain for {row.name} on that device.")
    diff = patches.between(about.codelet, about.codelet, best.codelet, source_only=source_only).diff
    name = f"{row.name}{'-source' * source_only}.patch"
    return Download(name, io.BytesIO(diff), "text/plain; charset=utf-8")


def file(revision: models.Revision, path: str) -> Download:
    found = folder.contents(codelets.load(revision)).get(path)
    if found is None:
        raise NotFoundError(f'{revision.codelet.name} has no file "{path}".')
    return Download(PurePosixPath(path).name, found.open())


def archive(revision: models.Revision) -> Download:
    """The codelet's folder, which `cti import` and the server take."""
    name, files = revision.codelet.name, folder.contents(codelets.load(revision))
    stream = tempfile.TemporaryFile(dir=cache.location())  # noqa: SIM115
    with zipfile.ZipFile(stream, "w") as packed:
        for path, one in files.items():
            entry = zipfile.ZipInfo(f"{name}/{path}", revision.created.timetuple()[:6])
            entry.file_size, entry.external_attr = one.size, 0o100644 << 16
            entry.compress_type = zipfile.ZIP_DEFLATED * (one.size < COMPRESSED_BYTES)
            with one.open() as source, packed.open(entry, "w") as target:
                copyfileobj(source, target)
    stream.seek(0)
    return Download(f"{name}.zip", stream, "application/zip")


def results(row: models.Codelet, format_name: str, device: str = "") -> Download:
    with cache.scratch() as work:
        result_files.export_results(row, work / "results", format_name, device or None)
        suffix = RESULT_SUFFIXES.get(format_name, f".{format_name}.json")
        return Download(row.name + suffix, (work / "results").open("rb"))
