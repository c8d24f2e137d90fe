"""Matrix Market files as people have them, and `cti spmv`."""

import bz2
import gzip
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from cti.errors import InputError
from cti.sparse import files, market
from tests.sparse.matrices import assert_is_product, symmetric, with_long_rows

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "2 3 3\n1 1 1500\n2 3 -0.25\n1 2 1e-100\n"
DENSE = [[1500, 1e-100, 0], [0, 0, -0.25]]


def read(text):
    return market.read(io.StringIO(text), "a.mtx")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.upper().encode(),
        CLEAN.rstrip().encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\n\n% Müller, dated\n \t\n").encode("latin-1"),
        CLEAN.replace(" ", "\t ").replace("-0.25", "-.25 % a remark").encode(),
        CLEAN.replace("1500", "+1.5D+03").replace("1e-100", "0.1-099").encode(),
        CLEAN.replace(".", ",").encode(),
        CLEAN.replace(" ", ",").encode(),
        (
            "Run 7;;\n;;\n" + CLEAN.replace(" ", ";").replace(".", ",").replace("\n", ";\n;;\n")
        ).encode(),
        CLEAN.replace("1 1 1500", "1.0e+00 1.0e+00 1500 # from savetxt").encode(),
        (BANNER + "2 3 4\n2 3 -0.25\n1 1 1000\n1 2 1e-100\n1 1 500\n").encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_matrix(content, tmp_path):
    (tmp_path / "a matrix").write_bytes(content)
    assert files.read(tmp_path / "a matrix").toarray().tolist() == DENSE


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_the_matrix_is_found_in_an_archive_as_suitesparse_packs_it(tmp_path, kind):
    (folder := tmp_path / "plate").mkdir()
    for name, text in {"plate.mtx": CLEAN, "plate_b.mtx": "", "._plate.mtx": ""}.items():
        (folder / name).write_text(text)
    archive = Path(shutil.make_archive(tmp_path / "a", kind, tmp_path, "plate"))
    assert files.read(archive).toarray().tolist() == DENSE


def test_a_vector_may_be_in_any_order_of_bytes_or_a_table(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray([[1.5], [2], [3]], ">f4"))
    (tmp_path / "x.CSV").write_text("x\n1,5\n2\n3\n")
    for name in ("x.npy", "x.CSV"):
        assert files.vector(tmp_path / name, 3).tolist() == [1.5, 2, 3]
        with pytest.raises(InputError, match="the matrix"):
            files.vector(tmp_path / name, 4)


@settings(max_examples=80)
@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(["general", "symmetric", "skew-symmetric"]),
    st.sampled_from(["real", "integer", "pattern"]),
    st.booleans(),
)
def test_what_scipy_writes_is_read_as_scipy_reads_it(seed, symmetry, field, is_dense):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 7, 2) if symmetry == "general" else [random.integers(1, 7)] * 2
    values = random.integers(-9, 9, shape) * (random.random(shape) < 0.5)
    values = values * random.random(shape) if field == "real" else values
    if symmetry != "general":
        values = values + (1 if symmetry == "symmetric" else -1) * values.T
    matrix = values if is_dense and field != "pattern" else sparse.coo_array(values)
    scipy.io.mmwrite(written := io.BytesIO(), matrix, field=field, symmetry=symmetry)
    want = sparse.csr_array(scipy.io.mmread(io.BytesIO(written.getvalue())))
    np.testing.assert_array_equal(read(written.getvalue().decode()).toarray(), want.toarray())


@settings(max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.text("019 \n%.e-+D,x\0²", max_size=5))
def test_damage_gives_a_matrix_or_a_message_with_a_line(place, length, noise):
    try:
        found = str(read(CLEAN[:place] + noise + CLEAN[place + length :]).ndim)
    except InputError as error:
        found = str(error)
    assert found == "2" or found.startswith("a.mtx, line ")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "line 1: A Matrix Market file starts"),
        (BANNER + "% only this\n", "line 3: the file ends before the numbers of rows"),
        (CLEAN.replace("general", "genral"), 'line 1: .* Did you mean "general"'),
        (CLEAN.replace("real", "complex"), "line 1: its values are complex"),
        (CLEAN.replace("general", "symmetric"), "line 2: a symmetric matrix is square"),
        (CLEAN.replace("2 3 3", "2 3 3000000000"), "line 2: .* 3,000,000,000 stored entries"),
        (CLEAN.replace("2 3 -", "3 3 -"), "line 4: row 3 is outside the matrix"),
        (CLEAN.replace("1 2 1", "\n%\n1 0 1"), "line 7: column 0 is outside .* from 1 to 3"),
        (CLEAN.replace("-0.25", "-1,000.25"), "line 4: .* with a point"),
        (CLEAN.replace("real", "integer").replace("1500", "1,500"), "line 3: .* with a point"),
        (CLEAN.replace("1 1 1500", "1.5 1 1500"), "line 3: .* is not an entry"),
        (CLEAN.replace("1 1 1500", "1 1 ,5"), "line 3: .* with a point"),
        (CLEAN.replace("1500", "1,500"), "line 3: .* ambiguous: .* line 4 has a point"),
        (CLEAN.replace("-0.25", "1,234"), "line 4: .* decimals or thousands"),
        (BANNER + "2000 2000 1\n1.000 2.000 1,5\n", "line 3: .* ambiguous"),
        (BANNER + "2 2 2\n1;1;1.234\n2;2;2,5\n", "line 4: .* line 3 has a point"),
        (CLEAN[:-8], 'line 5: "1 2" is not an entry .* cut off'),
        (CLEAN[:-11], "line 4: the file ends after 2 of its 3 entries"),
        (CLEAN + "2 2 7\n", "line 6: an entry more than the 3"),
    ],
)
def test_a_bad_file_gets_its_line_named(text, words):
    with pytest.raises(InputError, match=f"a.mtx, {words}"):
        read(text)


def test_lines_are_counted_across_blocks_and_in_compressed_data(tmp_path, monkeypatch):
    monkeypatch.setattr(market, "BLOCK_CHARACTERS", 1 << 12)
    text = BANNER + "9000 9 9000\n" + "".join(f"{n} 1 {n}\n" for n in range(1, 9001))
    assert read(text).sum() == 9000 * 9001 / 2
    with pytest.raises(InputError, match="line 7779: column 10 "):
        read(text.replace("\n7777 1 ", "\n7777 10 "))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(text.encode())[:-5000])
    with pytest.raises(InputError, match=r"line 7\d\d\d: .* cut off"):
        files.read(tmp_path / "cut.gz")
    (tmp_path / "cut.bz2").write_bytes(bz2.compress(text.encode())[:-5000])
    with pytest.raises(InputError, match="cut off"):
        files.read(tmp_path / "cut.bz2")


def test_other_peoples_files_are_read_as_scipy_reads_them():
    folder = Path(os.environ.get("CTI_TEST_DATA", "none")) / "matrices"
    if not (paths := [path for path in folder.glob("*.mtx") if "complex" not in path.name]):
        pytest.skip("CTI_TEST_DATA names no folder with matrices")
    for path in paths:
        assert (files.read(path) != sparse.csr_array(scipy.io.mmread(path))).nnz == 0


def test_the_command_writes_the_product_and_reports_each_format(cti, device, tmp_path):
    matrix = with_long_rows(random := np.random.default_rng(0))
    sparse.save_npz(tmp_path / "a.npz", matrix.tocoo())
    np.save(tmp_path / "x.npy", x := random.random(matrix.shape[1]).astype(">f8"))
    words = ["spmv", "a.npz", "--device", device, "--budget", 3]
    found = cti.json(*words, "--x", "x.npy", "--y", "y", cwd=tmp_path)
    assert_is_product(np.load(tmp_path / "y"), matrix, x)
    assert [found[key] for key in ("rows", "columns", "nonzeros")] == [*matrix.shape, matrix.nnz]
    notes = {row["format"]: row["note"] for row in found["formats"]}
    assert notes[found["format"]] == "won"
    assert notes["ell"].startswith("ruled out: padding")
    assert [trial["status"] for trial in found["trials"]] == ["ok"] * 3
    assert "An earlier run made 3 of the trials" in cti(*words, cwd=tmp_path).stdout

    np.save(tmp_path / "short.npy", x[1:])
    path = tmp_path / "a.npz"
    assert "200,000 columns" in cti.refuses("spmv", path, "--x", tmp_path / "short.npy")
    assert "is an input" in cti.refuses("spmv", path, "--y", path)
    assert "Use c" in cti.refuses("spmv", path, "--device", "opencl")
    assert "Matrix Market file starts" in cti.refuses("spmv", tmp_path / "x.npy")


def test_a_stored_matrix_runs_tunes_and_finds_its_like(cti, device, tmp_path):
    random = np.random.default_rng(0)
    kinds = {"plate": symmetric, "graph": with_long_rows, "shell": symmetric}
    for name, make in kinds.items():
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", make(random))
        format = ["--format", "merge" if name == "graph" else "dia"]
        cti(
            "spmv",
            tmp_path / f"{name}.mtx",
            "--device",
            device,
            "--budget",
            2,
            *format,
            "--save",
            name,
        )
    assert {*kinds, "plate formats"} <= set(cti.names())
    for name in ("plate", "graph"):
        assert {t["status"] for t in cti.json("tune", name, "--budget", 2)["trials"]} == {"ok"}
    assert [one["name"] for one in cti.json("similar", "plate")["similar"]] == ["shell", "graph"]
