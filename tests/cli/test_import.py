import io
import shutil
import tarfile
import zipfile

import pytest

from tests.driver import EXAMPLES

COLUMN_SUM = EXAMPLES / "column-sum"


def blobs(cti):
    return sorted(path for path in cti.home.glob("blobs/??/*"))


@pytest.fixture(scope="module")
def untouched(new_cti):
    """One repository for every refusal: each must leave it empty."""
    cti = new_cti()
    yield cti
    assert (cti.names(), blobs(cti)) == ([], [])


def test_a_folder_and_its_archives_are_the_same_codelet(cti, tmp_path):
    (first,) = cti.json("import", COLUMN_SUM)["codelets"]
    stored = blobs(cti)
    with_top = shutil.make_archive(tmp_path / "a", "zip", EXAMPLES, "column-sum")
    flat = shutil.make_archive(tmp_path / "b", "gztar", COLUMN_SUM)
    for path in (COLUMN_SUM, with_top, flat):
        assert cti.json("import", path)["codelets"] == [first | {"new": False}]
    assert (cti.names(), blobs(cti)) == (["column-sum"], stored)


def test_a_folder_of_folders_is_imported_whole_and_can_be_searched(cti):
    cti("import", EXAMPLES)
    assert cti.names() == sorted(path.name for path in EXAMPLES.iterdir())
    assert [c["name"] for c in cti.json("list", "ROW-major")["codelets"]] == ["column-sum"]


def test_options_set_the_name_the_sizes_and_who_may_see_it(cti):
    cti("import", COLUMN_SUM, "--name", "größe 2", "--size", "rows=1e2", "--public")
    shown = cti.json("show", "größe 2")
    assert "rows = 100\n" in shown["manifest"]
    assert shown["visibility"] == "public"
    assert cti.json("import", COLUMN_SUM)["codelets"][0]["visibility"] == "private"


def test_a_baseline_without_optimization_is_pointed_out(cti):
    sizes = ("--size", "rows=3", "--size", "columns=3")
    assert "have no -O" in cti("import", COLUMN_SUM / "kernel.c", *sizes, "--flags", "-g").stdout


def test_a_stored_codelet_outlives_its_folder(cti, tmp_path):
    cti("import", shutil.copytree(COLUMN_SUM, tmp_path / "my kernel"))
    shutil.rmtree(tmp_path / "my kernel")
    assert cti.json("run", "column-sum")["status"] == "ok"


def test_a_bare_source_needs_only_its_sizes(cti):
    message = cti.refuses("import", COLUMN_SUM / "kernel.c")
    assert "--size rows=NUMBER --size columns=NUMBER" in message
    cti("import", COLUMN_SUM / "kernel.c", "--size", "rows=30", "--size", "columns=20")
    assert cti.json("profile", "column_sum")["features"]["flops"] == 600


def test_one_bad_codelet_stops_the_whole_import(untouched, tmp_path):
    manifest = shutil.copytree(EXAMPLES, tmp_path / "all") / "saxpy-cuda" / "codelet.toml"
    manifest.write_text(manifest.read_text().replace('entry = "saxpy"', 'entry = "saxpi"'))
    message = untouched.refuses("import", tmp_path / "all")
    assert str(manifest) in message
    assert 'Did you mean "saxpy"' in message


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_damaged_archive_is_refused(untouched, tmp_path, kind):
    with open(shutil.make_archive(tmp_path / "a", kind, COLUMN_SUM), "r+b") as archive:  # noqa: PTH123
        archive.truncate(len(archive.read()) - 30)
    assert "Pack the folder again" in untouched.refuses("import", archive.name)


@pytest.mark.parametrize("name", ["../outside.c", "{}/outside.c", "a/../../outside.c"])
def test_an_archive_whose_paths_leave_it_is_refused(untouched, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name.format(tmp_path), "")
    assert "would leave" in untouched.refuses("import", tmp_path / "a.zip")
    assert not (tmp_path / "outside.c").exists()


def test_a_link_in_an_archive_is_refused(untouched, tmp_path):
    link = tarfile.TarInfo("kernel.c")
    link.type, link.linkname = tarfile.SYMTYPE, str(COLUMN_SUM / "kernel.c")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(link, io.BytesIO())
    assert "is a link" in untouched.refuses("import", tmp_path / "a.tar.gz")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["import", "absent"], "does not exist"),
        (["import", COLUMN_SUM, "--size", "row=3"], 'Did you mean "rows"'),
        (["import", COLUMN_SUM, "--size", "rows=many"], "not a whole number"),
        (["import", EXAMPLES, "--name", "one"], "--name is for one codelet"),
        (["run", "absent"], "No codelet is named"),
        (["run", COLUMN_SUM, "--device", "abacus"], "Use cpu"),
        (["run", COLUMN_SUM, "--set", "TILE=2"], 'no parameter "TILE"'),
        (["run", COLUMN_SUM, "--timeout", "0"], "no time limit"),
        (["tune", COLUMN_SUM, "--strategy", "randon"], 'Did you mean "random"'),
        (["tune", COLUMN_SUM, "--budget", "0"], "--budget"),
        (["hints", COLUMN_SUM, "--tyr", "3"], "--try"),
        (["results", "export", COLUMN_SUM, "absent/t.csv"], "no folder that you can write to"),
        (["export", COLUMN_SUM, EXAMPLES], "exists already"),
    ],
)
def test_bad_options_are_refused_before_anything_is_stored(untouched, words, message):
    assert message in untouched.refuses(*words)


def test_a_name_that_is_a_folder_too_keeps_its_stored_sizes(cti):
    cti("import", "column-sum", "--size", "rows=5", cwd=EXAMPLES)
    assert "rows = 5\n" in cti.json("show", "column-sum", cwd=EXAMPLES)["manifest"]
    assert "rows = 2000\n" in cti.json("show", "./column-sum", cwd=EXAMPLES)["manifest"]


def test_new_content_under_a_public_name_is_private(cti):
    cti("import", COLUMN_SUM, "--public")
    assert cti.json("import", COLUMN_SUM)["codelets"][0]["visibility"] == "public"
    assert (
        cti.json("import", COLUMN_SUM, "--size", "rows=5")["codelets"][0]["visibility"] == "private"
    )
