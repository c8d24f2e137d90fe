import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.codelet import arrays, data_files, folder
from cti.codelet.files import File
from cti.errors import InputError
from tests.driver import array, write_codelet

TABLE = np.array([[1.5, -2, 3], [4, 5e-3, 6]])


def as_the_kernel_sees(tmp_path, name, content, language="c", **keys):
    (tmp_path / name).write_bytes(content)
    argument = array("x", "in", (2, 3), file=name) | keys
    codelet = folder.read(write_codelet(tmp_path, "", language=language, arguments=[argument]))
    return np.fromfile(arrays.initial(codelet, codelet.arrays[0]), codelet.arrays[0].dtype)


def npy(values):
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


FORMS = {
    "plain.npy": npy(TABLE),
    "columns.npy": npy(np.asfortranarray(TABLE)),
    "big-endian.npy": npy(TABLE.astype(">f8")),
    "plain.csv": b"1.5,-2,3\n4,0.005,6\n",
    "spreadsheet.csv": b"\xef\xbb\xbfRun 7\r\na;b;c\r\n1,5;-2;3\r\n;;\r\n4;0,005;6\r\n",
    "fortran.csv": b" 2 3\n 1.5D+00 -2.0 3.0\n 4.0 0.5-002 6.0\n",
    "declared.CSV": b"sep=;\n1,5;-2;3;\n\n4;5,0E-03;6;",
    "quoted.csv": b'"Run 7, 2024"\n"a","b","c"\n"1,5","-2","3"\n"4","0,005","6"\n',
    "wide.tsv": "Größe\t\t\r\n1,5\t−2\t3\r\n4\t0,005\t6\r\n".encode("utf-16"),
    "offset.csv": ",Größe 3,,\r,1.5,-2,3\r,,,\r,4,.005,6\r".encode("latin-1"),
    "pandas.csv": b",0,1,2\n0,1.5,-2.0,3.0\n1,4.0,0.005,6.0\n",
    "numbered.csv": b"0,1,2\n1.5,-2.0,3.0\n4.0,0.005,6.0\n",
    "labelled.csv": b"Run 7\nname;a;b;c\nfirst;1.5;-2;3\nsecond;4;0.005;6\n",
    "one cell.csv": b'"1.5,-2,3"\n"4,0.005,6"\n',
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(("language", "order"), [("c", "C"), ("fortran", "F")])
def test_each_form_of_a_table_gives_the_same_array(tmp_path, name, language, order):
    seen = as_the_kernel_sees(tmp_path, name, FORMS[name], language)
    assert seen.tolist() == TABLE.ravel(order).tolist()


@pytest.mark.parametrize("name", ["x.bin", "x.csv"])
@pytest.mark.parametrize(("language", "order"), [("c", "C"), ("fortran", "F")])
def test_a_plain_list_is_in_the_kernels_order(tmp_path, name, language, order):
    values = TABLE.ravel(order)
    text = "\n".join(map(str, values)).replace(".", ",")
    content = values.tobytes() if name == "x.bin" else text.encode()
    assert as_the_kernel_sees(tmp_path, name, content, language).tolist() == values.tolist()


def numbers(content, dtype, shape):
    stream = data_files.read("x.csv", File.of(content), np.dtype(dtype), shape)
    return np.concatenate(list(stream.chunks)).tolist()


@pytest.mark.parametrize(
    ("content", "dtype", "shape", "values"),
    [
        (b"1,5\n2,5\n", "f8", (2,), [1.5, 2.5]),
        (b"1,5\n2,5\n", "f8", (2, 2), [1, 5, 2, 5]),
        (b"i,x\n0,5\n1,7\n", "f8", (2,), [5, 7]),
        (b"1.234;12.345,5", "f8", (2,), [1234, 12345.5]),
        (b'"1,234",0.5', "f8", (2,), [1234, 0.5]),
        (b"1,5;-2.5", "f8", (2,), [1.5, -2.5]),
        (b"12 345,678;1", "f8", (2,), [12345.678, 1]),
        (b"1,234;2", "f8", (2,), [1.234, 2]),
        (b"j\n1.0e+00\n9007199254740993\n", "i8", (2,), [1, 2**53 + 1]),
        (b"TRUE,false,1", "?", (3,), [True, False, True]),
        (b" (1+2j), (3-0.5j)", "c8", (2,), [1 + 2j, 3 - 0.5j]),
    ],
)
def test_the_shape_and_the_other_numbers_tell_what_a_comma_is(content, dtype, shape, values):
    assert numbers(content, dtype, shape) == values


@pytest.mark.parametrize("cell", ["1.5", "300", "-1", "nan", "1e999999999"])
def test_a_number_that_the_type_cannot_hold_is_refused(cell):
    with pytest.raises(data_files.DataError, match=f'line 2: "{cell}" is no uint8'):
        numbers(f"1\n{cell}".encode(), "u1", (2,))


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(FORMS)),
    st.integers(0, 140),
    st.integers(0, 5),
    st.text('019 \n\t.,;"e-#D\0²(j', max_size=5),
    st.sampled_from(["f8", "f2", "i4", "?", "c8"]),
)
def test_damage_gives_the_whole_array_or_a_message(name, place, length, noise, dtype):
    content = FORMS[name][:place] + noise.encode() + FORMS[name][place + length :]
    with contextlib.suppress(data_files.DataError):
        stream = data_files.read(name, File.of(content), np.dtype(dtype), (2, 3))
        assert sum(map(len, stream.chunks)) == 6


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("x.npy", npy(TABLE.astype("f4")), r'holds float32\[2, 3\].*Set type = "float32"'),
        ("x.npy", npy(TABLE.T), r"Set shape = \[3, 2\]"),
        ("x.npy", npy(TABLE)[:-4], "damaged"),
        ("x.npy", b"1,2,3", "not a .npy file"),
        ("x.bin", bytes(47), "47 bytes"),
        ("x.csv", b"1,2,3\n4,5\n", "line 2"),
        ("x.csv", b"1,2,3\n4,five,6\n", 'line 2: "five"'),
        ("x.csv", b"1,2\n3,4\n5,6\n", "3 rows of 2"),
        ("x.csv", b"0,1,2\n3,4,5\n6,7,8\n", "3 rows of 3 .* If line 1 is a header"),
        ("x.csv", b"1,2,3\n4,,6\n", 'line 2: "" is no'),
        ("x.csv", b"1,2,3\n4,5,6\nSource: us\n", "line 3: .* put # before it"),
        ("x.csv", b"1,234\t2\t3\n4\t5\t6\n", 'line 1: "1,234" is ambiguous'),
        ("x.csv", b"1.234;2;3\n4;5;6\n", 'line 1: "1.234" is ambiguous'),
        ("x.csv", b"1,5;2;3\n4;5.5;6.125\n", 'line 2: "6.125" is ambiguous'),
        ("x.csv", b"a,b,c\n", "no row of numbers"),
        ("x.csv", b"\n;;\n", "is empty"),
        ("x.bin", npy(TABLE), "name it .npy"),
        ("x.npy", npy(TABLE.astype(str)), "plain numbers"),
        ("x.mat", b"", "no format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_do_not_fit_the_manifest_are_refused(tmp_path, name, content, words):
    with pytest.raises(InputError, match=f'argument "x": .*{words}'):
        as_the_kernel_sees(tmp_path, name, content)


@given(
    st.lists(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2), min_size=1, max_size=5),
    st.sampled_from([",", ";", "\t", " ", ", "]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_table_survives_being_written_as_text(rows, separator, line_end):
    content = line_end.join(separator.join(map(repr, row)) for row in rows).encode()
    assert numbers(content, "f8", (len(rows), 2)) == [value for row in rows for value in row]


@pytest.mark.parametrize(
    ("keys", "low", "high"),
    [
        ({"type": "float32"}, 0, 1),
        ({"type": "int32"}, 0, 100),
        ({"type": "int8", "range": [-128, 128]}, -128, 128),
    ],
)
def test_random_data_cover_their_range(tmp_path, keys, low, high):
    codelet = folder.read(write_codelet(tmp_path, "", arguments=[array("x", "in", [9999], **keys)]))
    values = np.fromfile(arrays.initial(codelet, codelet.arrays[0]), keys["type"])
    margin = (high - low) / 50
    assert low <= values.min() < low + margin
    assert high - margin < values.max() < high
