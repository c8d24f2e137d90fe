import contextlib
import io
import itertools
from random import Random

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
    "dated.csv": b"Datum;Uhrzeit;a;b;c\n01.01.2024;07:00;1,5;-2;3\n02.01.2024;07:00;4;0,005;6\n",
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
        (b"i v\n0 125.5\n1 300.5", "f8", (2,), [125.5, 300.5]),
        (b'r0 "1 637,5" 2', "f8", (2,), [1637.5, 2]),
        (b"i\tv\n1\t2,5\n2\t3,75", "f8", (2,), [2.5, 3.75]),
        (b",0\n0,5\n1,7\n2,9", "i4", (3,), [5, 7, 9]),
        (b"x\n1\n2,5\n3,5", "f8", (3,), [1, 2.5, 3.5]),
        (b"name,x\nRun 1,5\nRun 2,7", "f8", (2,), [5, 7]),
        (b"sep=;\n1 125.5\n2 300.5", "f8", (2,), [1125.5, 2300.5]),
        (b"1,5 200,5\n2,5 300,5", "f8", (2, 2), [1.5, 200.5, 2.5, 300.5]),
        (b"TRUE,false,1", "?", (3,), [True, False, True]),
        (b" (1+2j), (3-0.5j)", "c8", (2,), [1 + 2j, 3 - 0.5j]),
    ],
)
def test_the_shape_and_the_other_numbers_tell_what_a_comma_is(content, dtype, shape, values):
    assert numbers(content, dtype, shape) == values


@pytest.mark.parametrize(
    ("content", "shape", "words"),
    [
        (b"t;v\n10;2,5\n20;3,75\n30;4,25", (3,), "3 rows of 2 .* one column, from line 2"),
        (b"t\tv\n10\t2,5\n20\t3,75", (2,), "2 rows of 2"),
        (b";x\n0;2,5\n2;3,75", (2,), "2 rows of 2"),
        (b"1;a;2,5\n2;b;3,5", (2,), 'no row of numbers.* "b" is no number'),
        (b"a;8%;1\nb;9%;2", (2,), '"9%" is no number'),
        (b"Tag;x\n1.1.24;1\n2.1.24;2\nSumme;3", (2,), "If line 4, 'Summe;3', holds totals"),
        (b"10,250.5\n20,300.5", (2,), 'from line 1 on. If each line is one number, put "sep=;"'),
        (b"100,200,300\n400,500,600", (2,), "2 rows of 3"),
        (b"1.5, 2.5\n3.5, 4.5", (2,), "Keep one column, from line 1 on.$"),
        (b"i v\n1 125.5\n2 300.5", (2,), "Keep one column, from line 2 on. .*sep=;"),
        (b"x\nn/a\n2\n3", (3,), "If line 2, 'n/a', is data"),
        (b"x\n1 234,5\n2 345,5", (2,), "sep=;"),
        (b"Time, s\n1,5\n2,7", (2,), "2 rows of 2"),
        (b"a 1,5\nb 2,5", (2,), "line 1: .* is ambiguous"),
        (b"1,2,3\n4,5", (2,), "line 2: .* where line 1 has 3"),
        (b"a,b,c\n1,2,\n,5,6", (2, 2), "line 3: .* another column than line 2"),
    ],
)
def test_a_table_is_not_bent_to_fit_the_shape(content, shape, words):
    with pytest.raises(data_files.DataError, match=words):
        numbers(content, "f8", shape)


def saved(table, random):
    """As some program in some country would save it."""
    separator = random.choice([",", ", ", ";", "\t", " ", "|"])
    mark, gap = random.choice([(".", ""), (".", ""), (",", ""), (".", ","), (",", "."), (",", " ")])
    decimals = random.choice([1, 2, 4]) if table.dtype.kind == "f" else 0
    punctuation = str.maketrans({".": mark, ",": gap if decimals else ""})
    rows = [[f"{value:,.{decimals}f}".translate(punctuation) for value in row] for row in table]
    side = random.choice(["", "", "names", "numbers"])
    if side:
        rows = [[f"r{n}" if side == "names" else str(n), *row] for n, row in enumerate(rows)]
    if side == "numbers" or random.random() < 0.5:
        rows.insert(0, [*"abcde"[: len(rows[0])]])
    quotes_all, margin = random.random() < 0.2, [""] * random.choice([0, 0, 1])

    def quoted(cell):
        return f'"{cell}"' if quotes_all or separator[0] in cell else cell

    lines = [separator.join([*margin, *map(quoted, row), *margin]) for row in rows]
    title = random.choice([[], [], ["Run 7"], ["Results; second try", ""]])
    text = random.choice(["\n", "\r\n", "\r"]).join([*title, *lines])
    return text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16"]))


def test_a_saved_table_gives_its_own_values_or_a_message():
    random, read = Random(1), 0
    for _ in range(1000):
        rows, columns, most = random.randint(1, 4), random.randint(1, 4), random.choice([9, 9999])
        table = np.reshape([random.randint(-most, most) for _ in range(rows * columns)], (rows, -1))
        table = table / 2 if random.random() < 0.7 else table
        content = saved(table, random)
        with contextlib.suppress(data_files.DataError):
            assert numbers(content, table.dtype, table.shape) == [*table.flat], content
            read += 1
    assert read > 850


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


@pytest.mark.parametrize("name", ["plain.csv", "spreadsheet.csv", "pandas.csv", "labelled.csv"])
def test_damage_to_one_row_leaves_the_others_values(name):
    *above, last = FORMS[name].splitlines(keepends=True)
    for place, noise in itertools.product(range(len(last)), ["", *'1 \t\n.,;"x']):
        damaged = b"".join(above) + last[:place] + noise.encode() + last[place + 1 :]
        with contextlib.suppress(data_files.DataError):
            found = numbers(damaged, "f8", (2, 3))
            assert found[:3] == [*TABLE[0]], damaged
            assert (found[3:] != TABLE[1]).sum() <= 2, damaged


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
