import contextlib
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.codelet import folder, manifest_text
from cti.codelet.argument import Argument
from cti.codelet.manifest import Manifest
from cti.errors import InputError
from tests.driver import EXAMPLES, ROOT

COLUMN_SUM = (EXAMPLES / "column-sum" / "codelet.toml").read_text()


def read_edited(tmp_path, old, new):
    assert old in COLUMN_SUM
    (tmp_path / "kernel.c").write_bytes((EXAMPLES / "column-sum" / "kernel.c").read_bytes())
    (tmp_path / "codelet.toml").write_text(COLUMN_SUM.replace(old, new, 1))
    return folder.read(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[sizes]", "[sizes", ["not valid TOML", "line 9"]),
        ("entry =", "entri =", ['unknown key "entri"', 'Did you mean "entry"']),
        ('role = "in"', 'roll = "in"', ['argument "table"', 'Did you mean "role"']),
        ("format = 1", "novelty = 1\nformat = 2", ["reads format 1, not 2", "Upgrade CTI"]),
        ('"kernel.c"', '"src\\kernel.c"', ["line 6", "Write paths with /"]),
        ('"kernel.c"', '"src\\test.c"', ["sources", "Write paths with /"]),
        ('"kernel.c"', "'C:\\kernel.c'", ["outside the folder"]),
        ('"c"', "“c”", ["quotes straight"]),
        ('"c"', "c", ["in double quotes"]),
        ('fill = "random"', "fill = 0,5", ["decimal point"]),
        ('"float32"', '"long double"', ["widest float is float64"]),
        ('"float32"', '"flaot32"', ['argument "table"', 'Did you mean "float32"']),
        ('["kernel.c"]', '["kernle.c"]', ["sources", 'Did you mean "kernel.c"']),
        ('["kernel.c"]', '["../kernel.c"]', ["outside the folder"]),
        ('fill = "random"', 'file = "absent.npy"', ['argument "table"', "absent.npy"]),
        ('fill = "random"', "", ['argument "table"', "needs data"]),
        ('["rows", "columns"]', '["rows", "colums"]', ['Did you mean "columns"']),
        ("rows = 2000", 'flags = ["-O3"]', ["[sizes] flags", "Move it above"]),
        ("rows = 2000", f"rows = {10**400}", ["does not fit in int32"]),
        ("rows = 2000", "rows = 0", ["1 or more"]),
        ("rows = 2000", "rows = 2_000_000_000", ['argument "table"', "GB of memory"]),
        ("rows = 2000", "rows = 3_000_000_000", ['argument "rows"', "does not fit in int32"]),
        ("[sizes]", '[tuning]\nconstraints = ["1 > 2"]\n[sizes]', ["no configuration"]),
        ('language = "c"', 'language = "opencl"', ["[launch]"]),
        ("[sizes]", '[tuning.parameters]\nP = ["\\t"]\n[sizes]', ["control character"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_told_with_its_file_and_place(tmp_path, old, new, words):
    with pytest.raises(InputError) as refusal:
        read_edited(tmp_path, old, new)
    for word in (str(tmp_path / "codelet.toml"), *words):
        assert word in str(refusal.value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("format", "\ufeffformat"),
        ("\n", "\r\n"),
        ('"c"', '"C"'),
        ('"float32"', '"Float"'),
        ('"int32"', '"int"'),
        ('"in"', '"Input"'),
        ('"random"', '"RANDOM"'),
        ('["kernel.c"]', "'.\\kernel.c'"),
        ('["kernel.c"]', '["./kernel.c"]'),
        ('"column-sum"', '"another name"'),
    ],
)
def test_the_digest_ignores_names_and_spellings(tmp_path, old, new):
    assert read_edited(tmp_path, old, new).digest == folder.read(EXAMPLES / "column-sum").digest


def test_the_digest_of_a_stored_codelet_never_changes():
    assert folder.read(EXAMPLES / "saxpy-cuda").digest[:16] == "c74d1e88cf1954a8"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *[("double", "float64"), ("long", "int64"), ("unsigned", "uint32"), ("size_t", "uint64")],
        *[("std::int32_t", "int32"), ("long unsigned long int", "uint64"), ("uchar", "uint8")],
        *[("const float *", "float32"), ("std::complex<float>", "complex64"), ("_Bool", "bool")],
        *[("REAL(kind=8)", "float64"), ("integer", "int32"), ("np.float16", "float16")],
    ],
)
def test_a_type_means_what_it_does_in_its_language(written, meant):
    assert Argument(name="x", type=written, value=1).type == meant


@pytest.mark.parametrize(
    ("written", "meant"),
    [("C++", "c++"), ("cpp", "c++"), ("Fortran 90", "fortran"), ("OpenCL C", "opencl")],
)
def test_a_language_has_several_spellings(written, meant):
    launch = {"launch": {"global": 1}} if meant == "opencl" else {}
    keys = {"name": "k", "language": written, "sources": "k", "entry": "k", **launch}
    assert manifest_text.validate(keys, "").language == meant


def test_the_digest_follows_the_sizes(tmp_path):
    edited = read_edited(tmp_path, "rows = 2000", "rows = 2001")
    assert edited.digest != folder.read(EXAMPLES / "column-sum").digest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_changed_manifest_is_written_as_it_was_saved(encoding, line_end):
    text = "# Müller's.\n" + COLUMN_SUM.replace("column-sum", "größe")
    written = text.replace("\n", line_end).encode(encoding)
    changed = manifest_text.parse(written, "").model_copy(update={"flags": ("-O3",)})
    assert changed.name == "größe"
    rendered = manifest_text.render(changed, written)
    added = f'flags = ["-O3"]{line_end}'
    assert rendered.decode(encoding).replace(added, "").encode(encoding) == written
    assert manifest_text.parse(rendered, "").flags == ("-O3",)


values = st.recursive(
    st.one_of(st.booleans(), st.integers(), st.floats(), st.text(max_size=8)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)


@given(st.sampled_from([*Manifest.model_fields, *Argument.model_fields]), values, st.booleans())
def test_any_value_under_any_key_is_taken_or_refused_with_a_message(key, value, in_argument):
    data = tomllib.loads(COLUMN_SUM)
    (data["arguments"][2] if in_argument else data)[key] = value
    with contextlib.suppress(InputError):
        manifest = manifest_text.validate(data, "codelet.toml")
        again = manifest_text.parse(manifest_text.render(manifest), "codelet.toml")
        assert again.model_dump_json() == manifest.model_dump_json()


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/reference/codelets.md").read_text()
    keys = {*Manifest.model_fields, *Argument.model_fields}
    assert [key for key in keys if f"`{key}`" not in manual and f"[{key}]" not in manual] == []


def test_flags_in_one_string_are_taken_apart(tmp_path):
    edited = read_edited(tmp_path, "[sizes]", 'flags = ["-O3 -g", "-DSTEP=n -1"]\n[sizes]')
    assert edited.flags == ("-O3", "-g", "-DSTEP=n -1")
    assert read_edited(tmp_path, "[sizes]", 'flags = "-DN=1 -g"\n[sizes]').flags == ("-DN=1", "-g")
