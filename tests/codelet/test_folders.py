"""Folders and archives as macOS and Windows leave them."""

import contextlib
import io
import random
import tarfile
import unicodedata
import zipfile

import pytest

from cti.codelet import bundle, folder
from cti.errors import InputError
from tests.driver import array, write_codelet


@pytest.fixture
def clean(tmp_path):
    argument = array("x", "in", [2], file="mes données/été.csv")
    path = write_codelet(tmp_path / "ma clé", '#include "clé.h"\n', arguments=[argument])
    (path / "clé.h").write_text("#include <math.h>\n")
    (path / "Math.h").touch()
    (path / "mes données").mkdir()
    (path / "mes données" / "été.csv").write_text("1\n2\n")
    return path


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root.parent)): path.read_bytes() for path in files}


def unmarked_zip(files, encoding):
    """Python marks names as UTF-8, so each is written as ASCII of its length, and then replaced."""
    names = {f"{n}".ljust(len(name.encode(encoding)), "~"): name for n, name in enumerate(files)}
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for stand_in, name in names.items():
            archive.writestr(stand_in, files[name])
    content = stream.getvalue()
    for stand_in, name in names.items():
        content = content.replace(stand_in.encode(), name.encode(encoding))
    return content


def from_macos(files):
    files |= {"__MACOSX/ma clé/._codelet.toml": b"\0", "ma clé/.DS_Store": b"\0"}
    return unmarked_zip({unicodedata.normalize("NFD", n): c for n, c in files.items()}, "utf-8")


def from_windows(files):
    files = {"ma clé/": b""} | {n.replace("codelet", "Codelet"): c for n, c in files.items()}
    renamed = {n.replace("/", "\\").replace(".csv", ".CSV"): c for n, c in files.items()}
    return unmarked_zip(renamed, "cp850")


def old_tar(files, mode="w:bz2"):
    options = {"format": tarfile.GNU_FORMAT, "encoding": "latin-1"}
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=mode, **options) as archive:
        for name, content in ({"PKG-INFO": b""} | files).items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def plain_tar(files):
    return old_tar(files, "w")


PACKERS = [from_macos, from_windows, old_tar, plain_tar]


@pytest.mark.parametrize("pack", PACKERS)
def test_an_archive_holds_the_same_codelet_wherever_it_was_packed(clean, tmp_path, pack):
    (tmp_path / "archive").write_bytes(pack(contents(clean)))
    (unpacked := tmp_path / "unpacked").mkdir()
    bundle.unpack(tmp_path / "archive", unpacked, "archive")
    [top] = unpacked.glob("*/")
    found = folder.read(top)
    assert found.digest == folder.read(clean).digest
    assert [*found.files] == ["clé.h", "kernel.c", "mes données/été.csv"]


@pytest.mark.parametrize("pack", PACKERS)
def test_a_damaged_archive_is_unpacked_or_refused_with_a_message(clean, tmp_path, pack):
    whole, chance = pack(contents(clean)), random.Random(0)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chance.randrange(min(len(whole), 2000))] = chance.randrange(256)
        (tmp_path / "archive").write_bytes(damaged[: chance.choice([None, len(whole) // 2])])
        with contextlib.suppress(InputError):
            bundle.unpack(tmp_path / "archive", clean, "archive")
    assert sorted(tmp_path.iterdir()) == [tmp_path / "archive", clean]


def test_an_endless_header_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_HEADER_BYTES", 50_000)
    (tmp_path / "large").write_bytes(old_tar({"data": bytes(100_000)}))
    bundle.unpack(tmp_path / "large", tmp_path, "large")
    (tmp_path / "endless").write_bytes(old_tar({"n" * 100_000: b""}))
    with pytest.raises(InputError, match="headers are too large"):
        bundle.unpack(tmp_path / "endless", tmp_path, "endless")


def test_a_name_that_fits_two_files_is_refused(clean):
    for name in ("Kernel.c", "KERNEL.c"):
        (clean / name).write_text("")
    (clean / "kernel.c").unlink()
    with pytest.raises(InputError, match=r"kernel.c is not in the folder. Did you mean"):
        folder.read(clean)


def test_a_source_in_utf_16_is_refused(clean):
    (clean / "kernel.c").write_text("void kernel(double *x) {}", encoding="utf-16")
    with pytest.raises(InputError, match=r"kernel\.c is in UTF-16"):
        folder.read(clean)


def test_fortran_sources_are_compiled_after_the_modules_that_they_use(tmp_path):
    sources = {
        "kernel.f90": "subroutine kernel\n  USE :: Grid, only: n\n  use iso_c_binding\nend",
        "details.f90": "submodule (grid) details\nend",
        "grid.f90": "module grid ! of cells\r\n  use kinds\r\nend module grid",
        "other.f90": "! use grid\n",
        "kinds.f": "      MODULE KINDS\n      END",
    }
    path = write_codelet(tmp_path, "", language="fortran", sources=[*sources])
    for name, text in sources.items():
        (path / name).write_text(text)
    assert folder.read(path).units == [
        "kinds.f",
        "grid.f90",
        "kernel.f90",
        "details.f90",
        "other.f90",
    ]


def test_an_included_header_has_the_limit_of_a_source(tmp_path):
    write_codelet(tmp_path, '#include "table.h"\n')
    with (tmp_path / "table.h").open("wb") as header:
        header.truncate(folder.MAX_SOURCE_BYTES + 1)
    with pytest.raises(InputError, match=r"table\.h is over 16 MiB"):
        folder.read(tmp_path)
