import io

import numpy as np
import pytest
from hypothesis import given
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
    "fortran.csv": b" 1.5D+00 -2.0 3.0\n 4.0 5.0D-03 6.0\n",
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(("language", "order"), [("c", "C"), ("fortran", "F")])
def test_each_form_of_a_table_gives_the_same_array(tmp_path, name, language, order):
    seen = as_the_kernel_sees(tmp_path, name, FORMS[name], language)
    assert seen.tolist() == TABLE.ravel(order).tolist()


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
    stream = data_files.read("x.csv", File.of(content), np.dtype("f8"), (len(rows), 2))
    assert np.concatenate(list(stream.chunks)).reshape(-1, 2).tolist() == rows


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
