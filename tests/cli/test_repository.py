import subprocess
import sys

from tests.driver import EXAMPLES, Cti


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cti", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"django", "pandas", "numpy", "sklearn"}


def test_first_commands_that_start_together_make_one_repository(tmp_path):
    cti = Cti(tmp_path / "new home")
    for process in [cti.start("list") for _ in range(3)]:
        output, log = process.communicate()
        assert process.returncode == 0, log
        assert output.count("heat-plate") == 1


def test_a_home_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "Set CTI_HOME" in Cti(tmp_path / "file" / "home").refuses("list")


def test_check_finds_a_damaged_file_and_importing_mends_it(cti):
    cti("import", EXAMPLES / "column-sum")
    (blob,) = cti.home.glob("blobs/??/*")
    blob.chmod(0o644)
    blob.write_bytes(blob.read_bytes().swapcase())
    assert "column-sum: kernel.c" in cti.json("check", code=1)["problems"][0]
    cti("import", EXAMPLES / "column-sum")
    assert cti.json("check")["ok"]


def test_recording_on_a_device_that_is_not_here_is_refused(cti):
    assert 'there is no "gpu7" here' in cti.refuses("record", "--device", "gpu7")
    assert cti.names() == []


def test_the_migrations_match_the_models(cti):
    command = [sys.executable, EXAMPLES.parents[1] / "manage.py", "makemigrations", "--check"]
    assert subprocess.run(command, env=cti.environment, check=False).returncode == 0


def test_a_description_cannot_style_the_terminal(cti, tmp_path):
    manifest = (EXAMPLES / "column-sum" / "codelet.toml").read_text()
    (tmp_path / "codelet.toml").write_text(manifest.replace("Sums", r"[/bold] \u001b[2J :smile:"))
    (tmp_path / "kernel.c").write_text((EXAMPLES / "column-sum" / "kernel.c").read_text())
    cti("import", tmp_path)
    assert "[/bold] ?[2J :smile:" in cti("list").stdout


def test_a_functions_name_leads_to_its_codelet(cti):
    cti("import", EXAMPLES / "column-sum", "--name", "long-named-program-step")
    assert 'Did you mean "long-named-program-step"?' in cti.refuses("show", "step")
