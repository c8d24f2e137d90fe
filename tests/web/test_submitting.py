import numpy as np
import pytest

from tests.web.client import SCALE, codelet, pack, serving

ROWS = """
void row_sums(int n, int m, const double *table, double *sums)
{
    for (int i = 0; i < n; i++) {
        sums[i] = 0;
        for (int j = 0; j < m; j++)
            sums[i] += table[i * m + j];
    }
}
"""


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti(), "--no-worker") as started:
        yield started


@pytest.fixture(scope="module")
def owner(server):
    return server.signed_in()


def test_pasted_source_is_drafted_and_its_assumptions_are_shown(server, owner):
    pasted = ROWS.replace("\n", "\r\n")
    page = owner.send_form("/submit/", source=pasted, suffix=".c", size="n = 30, m=1e2")
    assert "/jobs/" in page.url
    assert "Random numbers fill table (“Data files” gives real data)" in page.text
    assert "--" not in page.text
    assert "table float64 in 30 × 100" in owner.get("/codelets/row_sums/").text
    assert owner.get("/files/row_sums", path="kernel.c").body == ROWS
    assert server.stranger().get("/codelets/row_sums/").status == 404


def test_a_source_file_is_uploaded_with_its_data(server, owner, tmp_path):
    (tmp_path / "doubling.c").write_text(SCALE)
    np.save(tmp_path / "x.npy", np.ones(77))
    files = {"upload": tmp_path / "doubling.c", "arrays": tmp_path / "x.npy"}
    assert owner.send_form("/submit/", **files, public="on").status == 200
    assert "x float64 in 77 616 B x.npy" in server.stranger().get("/codelets/doubling/").text


def test_an_archive_is_uploaded_under_another_name_and_size(owner, tmp_path):
    bundle = pack(codelet(tmp_path / "packed"), "gztar")
    page = owner.send_form("/submit/", upload=bundle, name="renamed", size="n=64")
    assert page.codelets == ["renamed"]
    assert "x float64 in 64" in owner.get("/codelets/renamed/").text


def test_missing_sizes_are_asked_for_in_the_forms_words_and_what_was_typed_stays(owner):
    page = owner.send_form("/submit/", source=ROWS, name="lacking", flags="-O1")
    assert page.status == 400
    assert "kernel.c: row_sums: CTI cannot infer" in page.text
    assert "Add n=NUMBER m=NUMBER under “Sizes”." in page.text
    assert "sums[i] += table[i * m + j];" in page.text
    assert 'value="lacking"' in page.body
    assert 'value="-O1"' in page.body
    assert page.body.count('aria-invalid="true"') == 1
    assert owner.get("/codelets/lacking/").status == 404


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"source": " "}, "Paste a kernel's source, or choose a file."),
        ({"size": "n=many"}, '“Sizes”, n: "many" is not a whole number'),
        ({"size": "1000"}, '“Sizes”: "1000" is not NAME=VALUE'),
        ({"entry": "kernal"}, 'Did you mean "kernel"?'),
        ({"role": "z=in"}, "“Roles”, z: the entry has no such parameter"),
        ({"name": "a/b"}, "cannot be a name"),
        ({"source": "not a program"}, "kernel.c"),
        ({"source": SCALE.replace("int ", "long "), "size": "n=1e15"}, "memory"),
    ],
)
def test_bad_input_is_a_form_error_and_stores_nothing(owner, common_folder, fields, words):
    before = owner.get("/").codelets
    page = owner.send_form("/submit/", **{"source": SCALE, "size": "n=10"} | fields)
    assert page.status == 400
    assert words in page.text
    assert str(common_folder) not in page.text
    assert owner.get("/").codelets == before


def test_a_damaged_archive_is_a_form_error_under_its_own_name(owner, tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK and no more")
    page = owner.send_form("/submit/", upload=tmp_path / "cut.zip")
    assert page.status == 400
    assert " cut.zip: not a whole .zip or .tar.gz archive" in page.text
    assert "Choose your file again" in page.text
