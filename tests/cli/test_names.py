"""A word that names both a stored codelet and a folder, and a source that has changed since."""

from tests.driver import array, scalar, write_codelet

SOURCE = "void kernel(int n, double *y) {{ for (int i = 0; i < n; i++) y[i] = {}; }}"


def written(path, value):
    arguments = [scalar("n", "n"), array("y", "out")]
    return write_codelet(path, SOURCE.format(value), name="k", sizes={"n": 8}, arguments=arguments)


def test_an_old_folder_does_not_replace_what_was_imported_since(cti, tmp_path):
    def digest(word):
        return cti.json("show", word, cwd=tmp_path)["digest"]

    written(tmp_path / "k", 1)
    cti("run", "k", cwd=tmp_path)
    old = digest("k")
    assert "keeps its 1 trial," in cti("import", written(tmp_path / "newer", 2)).stdout
    assert digest("k") != old
    assert "newer than the folder" in cti("show", "k", cwd=tmp_path).stderr
    (tmp_path / "k" / "kernel.c").write_text(SOURCE.format(1))
    assert digest("k") == old


def test_a_source_that_was_edited_after_its_import_is_mentioned(cti, tmp_path):
    (source := tmp_path / "fill.c").write_text(SOURCE.format(1))
    cti("import", source, "--size", "n=8")
    assert "differs" not in cti("patch", "fill", cwd=tmp_path).stderr
    source.write_text(SOURCE.format(2))
    assert "fill.c here differs" in cti("patch", "fill", cwd=tmp_path).stderr
