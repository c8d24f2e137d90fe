import hashlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from filelock import FileLock

from cti.errors import InputError
from cti.repository.backup import archive
from cti.repository.backup.archive import MANIFEST, SEAL
from tests import services
from tests.driver import EXAMPLES, ROOT, Cti
from tests.web.client import SCALE, Client, codelet, serving, wait_for

RELEASED = ROOT / "tests" / "released" / "0.1"
PRELUDE = """
from cti.workflows.opening import open_repository
owner = open_repository()
from cti.repository.models import *
"""
EVERY_ROW = """
from django.apps import apps
for model in apps.get_models(include_auto_created=True):
    for row in model.objects.order_by("pk").values_list():
        print(model.__name__, [bytes(v) if isinstance(v, memoryview) else v for v in row])
"""
ODD_ROWS = r"""
owner.set_password("a long password"); owner.save()
Program.objects.create(owner=owner, name="é\t\\N\n😀", seconds=float("inf"), patch=b"\0\xff\\")
Job.objects.create(owner=owner, options={"z": 1, "a": [0.1, None]}, state="done")
"""
LATER_MIGRATION = """
from django.db import migrations, models

def describe(apps, editor):
    apps.get_model("repository", "Codelet").objects.update(description="From a later release")

class Migration(migrations.Migration):
    dependencies = [("repository", "LAST")]
    operations = [
        migrations.AddField("Codelet", "stars", models.IntegerField(db_default=0)),
        migrations.RunPython(describe),
    ]
"""
WITHOUT_WAL = "import cti.host; cti.host.is_on_network = lambda path: path.name == 'home'\n"
WRITE_DURING_A_SNAPSHOT = """
from cti.repository import snapshot
with snapshot.taken() as alias:
    Job.objects.create(owner=owner)
    print(Job.objects.using(alias).count(), Job.objects.count())
"""


@pytest.fixture(scope="module")
def postgresql():
    with services.postgresql() as server:
        yield server.url


@pytest.fixture(scope="module")
def saved(new_cti, tmp_path_factory):
    cti, file = new_cti(), tmp_path_factory.mktemp("saved") / "lab.backup"
    cti("import", EXAMPLES / "column-sum")
    cti("backup", file)
    return file


def on(database_url, home):
    cti = Cti(home)
    cti.environment["CTI_DATABASE_URL"] = database_url
    return cti


def inside(cti, code, first=""):
    command = [sys.executable, "-c", first + PRELUDE + code]
    return subprocess.check_output(command, env=cti.environment, text=True, timeout=50)


def stored(cti):
    return sorted(cti.home.glob("blobs/??/*"))


def rewritten(file, copy, change, *, sealed=False):
    """`change` edits the members and the manifest. `sealed` makes the checksums fit again."""
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(copy, "w") as new:
        members = {name: old.read(name) for name in old.namelist() if name != MANIFEST}
        manifest = json.loads(text := old.read(MANIFEST))
        change(members, manifest)
        new.comment = old.comment
        if sealed:
            manifest["checksums"] = {n: hashlib.sha256(m).hexdigest() for n, m in members.items()}
        if manifest != json.loads(text):
            text = json.dumps(manifest).encode()
        if sealed:
            new.comment = SEAL + hashlib.sha256(text).hexdigest().encode()
        for name, content in {**members, MANIFEST: text}.items():
            new.writestr(name, content)
    return copy


def test_everything_survives_the_way_to_postgresql_and_back(
    cti_with_starters, postgresql, tmp_path
):
    first, last = cti_with_starters, Cti(tmp_path / "last")
    middle = on(services.new_database(postgresql), tmp_path / "middle")
    token = first.json("user", "add", "ada", "--group", "lab")["token"]
    (first.home / "remotes.json").write_text("[]")
    rows = inside(first, ODD_ROWS + EVERY_ROW)
    for source, target in ((first, middle), (middle, last)):
        source("backup", file := tmp_path / "lab.backup")
        assert file.stat().st_mode & 0o777 == 0o600
        target("restore", file)
        assert inside(target, EVERY_ROW) == rows
        assert [blob.name for blob in stored(target)] == [blob.name for blob in stored(first)]
        for name in ("secret-key", "remotes.json"):
            assert (target.home / name).read_text() == (first.home / name).read_text()
            assert (target.home / name).stat().st_mode & 0o777 == 0o600
    with serving(middle, "--no-worker") as server:
        ada = Client(server.url, token)
        assert ada.submit(codelet(tmp_path / "new")) == 2
    assert middle.json("check")["ok"]


def test_a_backup_is_consistent_while_a_server_takes_writes(cti, tmp_path):
    done, accepted = Event(), []

    def submit(client):
        while not done.is_set():
            name = f"codelet-{len(accepted)}"
            accepted.append(client.submit(codelet(tmp_path / name, f"{SCALE}// {name}")))

    with serving(cti, "--no-worker") as server, ThreadPoolExecutor() as pool:
        writing = pool.submit(submit, server.with_token())
        try:
            before = wait_for(lambda: len(accepted) or writing.done())
            counts = cti.json("backup", tmp_path / "lab.backup")
        finally:
            done.set()
        writing.result()
    assert before <= counts["codelets"] == counts["blobs"] <= len(accepted)
    restored = Cti(tmp_path / "restored")
    restored("restore", tmp_path / "lab.backup")
    assert restored.json("check")["ok"]


@pytest.mark.parametrize("first", ["", WITHOUT_WAL], ids=["local", "on a network"])
def test_a_snapshot_neither_blocks_a_writer_nor_sees_it(cti, first):
    assert inside(cti, WRITE_DURING_A_SNAPSHOT, first) == "0 1\n"


def test_running_jobs_are_queued_again_and_workers_forgotten(cti, cti_with_starters, tmp_path):
    inside(
        cti,
        "Job.objects.create(owner=owner, state='running', attempts=1, lease='held')\n"
        "Worker.objects.create(devices=[], alive_until=owner.date_joined)",
    )
    cti("backup", tmp_path / "lab.backup")
    cti_with_starters("restore", tmp_path / "lab.backup")
    asking = "print(Job.objects.get().state, Worker.objects.count(), Codelet.objects.count())"
    assert inside(cti_with_starters, asking) == "queued 0 0\n"


@pytest.mark.parametrize(
    ("work", "named"),
    [
        ("Codelet.objects.create(owner=owner, name='mine')", "codelets of its own"),
        ("Token.objects.create(user=owner)", "tokens"),
        ("t = Trial.objects.first(); t.id = None; "
         "t.created = Trial().created; t.save()", "trials of its own"),
    ],
)  # fmt: skip
def test_a_restore_overwrites_no_work(cti_with_starters, saved, work, named):
    inside(cti_with_starters, work)
    message = cti_with_starters.refuses("restore", saved)
    assert named in message
    assert "Set CTI_HOME to a new folder" in message


def test_a_backup_overwrites_only_an_earlier_one_of_its_repository(cti, saved, tmp_path):
    (notes := tmp_path / "notes").write_text("Mine")
    assert "Name a new file" in cti.refuses("backup", notes)
    other = rewritten(saved, tmp_path / "other", lambda _, m: m.update(identity="x"), sealed=True)
    assert "Name a new file" in cti.refuses("backup", other)
    assert "Choose another folder" in cti.refuses("backup", tmp_path / "absent" / "lab.backup")


def test_a_damaged_file_is_refused_before_anything_is_stored(saved, tmp_path):
    whole, cti = saved.read_bytes(), Cti(tmp_path / "home")
    (tmp_path / "short").write_bytes(whole[:-200])
    (tmp_path / "flipped").write_bytes(whole[:90] + bytes([whole[90] ^ 1]) + whole[91:])
    zipfile.ZipFile(tmp_path / "other", "w").close()
    rewritten(saved, tmp_path / "edited", lambda members, _: members.update({"secret-key": b"x"}))
    rewritten(saved, tmp_path / "relabelled", lambda _, manifest: manifest.update(identity="x"))
    rewritten(saved, tmp_path / "later", lambda _, manifest: manifest.update(format=2), sealed=True)
    for name, reason in {
        "absent": "No such file",
        "short": "cut short",
        "flipped": "is damaged",
        "other": "is no backup",
        "edited": "secret-key was altered",
        "relabelled": "manifest.json was altered",
        "later": "Upgrade CTI",
    }.items():
        assert reason in cti.refuses("restore", tmp_path / name)
    assert not cti.home.exists()


def test_any_damage_is_refused_or_changes_no_member(tmp_path):
    def members(file):
        with archive.reading(file) as backup:
            backup.verify()
            return backup.manifest.checksums

    original, chance, refused = RELEASED / "repository.backup", random.Random(0), 0
    whole, sound = original.read_bytes(), members(original)
    directory = whole.index(b"PK\1\2")
    for _ in range(100):
        place = chance.randrange(chance.choice([0, directory]), len(whole))
        damage = chance.choice([chance.randbytes(2), b"\xff" * 4, b""])
        (tmp_path / "bad").write_bytes(whole[:place] + damage + whole[place + (len(damage) or 1) :])
        try:
            assert members(tmp_path / "bad") == sound
        except InputError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("member", ["blobs/../../outside", "tables/repository_revision.jsonl"])
def test_a_restore_that_fails_late_changes_nothing(cti, saved, tmp_path, member):
    def state():
        return inside(cti, EVERY_ROW), stored(cti), (cti.home / "secret-key").read_text()

    before = state()
    file = rewritten(saved, tmp_path / "bad", lambda m, _: m.update({member: b""}), sealed=True)
    assert "is damaged" in cti.refuses("restore", file)
    assert state() == before
    assert not (cti.home.parent / "outside").exists()


def test_a_later_release_migrates_what_it_is_given_but_not_the_other_way(
    postgresql, saved, tmp_path
):
    later, cti = tmp_path / "later", Cti(tmp_path / "sqlite")
    migrations = shutil.copytree(ROOT / "cti", later / "cti") / "repository" / "migrations"
    last = max(file.stem for file in migrations.glob("0*.py"))
    (migrations / "0999_later.py").write_text(LATER_MIGRATION.replace("LAST", last))
    for target in (cti, on(services.new_database(postgresql), tmp_path / "postgresql")):
        target.forks = False
        target("restore", saved, cwd=later)
        assert "From a later release" in target("list", cwd=later).stdout
    opened = Cti(shutil.copytree(RELEASED / "repository", tmp_path / "released"))
    opened.forks = False
    assert "From a later release" in opened("list", cwd=later).stdout
    cti("backup", tmp_path / "later.backup", cwd=later)
    assert "Upgrade CTI" in Cti(tmp_path / "home").refuses("restore", tmp_path / "later.backup")


def test_a_damaged_blob_stops_a_backup_unless_it_is_skipped(cti, tmp_path):
    cti("import", EXAMPLES / "column-sum")
    stored(cti)[0].chmod(0o644)
    stored(cti)[0].write_text("Rotten")
    assert "--skip-damaged" in cti("backup", tmp_path / "lab.backup", code=1).stderr
    assert not list(tmp_path.iterdir())
    assert len(cti.json("backup", tmp_path / "lab.backup", "--skip-damaged")["skipped"]) == 1


def test_collecting_spares_what_is_used_awaited_or_recent(cti, tmp_path):
    cti("import", *(codelet(tmp_path / name, f"{SCALE}// {name}") for name in "abcde"))
    inside(
        cti,
        "for name in 'bc':\n"
        "    owner.uploads.create(digest=BlobUse.objects.get(revision__codelet__name=name).digest,"
        " size=1)\n"
        "owner.uploads.filter(id=2).update(sent='2001-01-01 00:00Z')\n"
        "Codelet.objects.exclude(name='a').delete()",
    )
    for blob in stored(cti):
        if not blob.read_text().endswith("e"):
            os.utime(blob, (0, 0))
    found = cti.json("check", "--collect")
    assert found["unused"] == {"blobs": 3, "bytes": 3 * len(f"{SCALE}// a")}
    assert sorted(blob.read_text()[-1] for blob in stored(cti)) == ["a", "b", "e"]

    with FileLock(cti.home / "collecting.lock"):  # As a backup holds it.
        collecting = cti.start("check", "--collect", "--spare", 0)
        time.sleep(1.5)
        assert len(stored(cti)) == 3
    assert "Deleted 1 " in collecting.communicate()[0]
    assert sorted(blob.read_text()[-1] for blob in stored(cti)) == ["a", "b"]
    assert inside(cti, "print(Upload.objects.count())") == "1\n"


def test_check_finds_a_row_that_refers_to_nothing(saved, tmp_path):
    cti = Cti(tmp_path / "home")
    cti("restore", saved)
    with sqlite3.connect(cti.home / "cti.sqlite3") as database:
        database.execute("DELETE FROM repository_blobuse")
        database.execute("DELETE FROM repository_codelet")
    database.close()
    found = cti.json("check", "--collect", "--spare", 0, code=1)
    assert "repository_revision refers to a codelet that is gone" in found["problems"][0]
    assert stored(cti)


def test_a_database_and_a_folder_belong_together(postgresql, tmp_path):
    url = services.new_database(postgresql)
    machines = [on(url, tmp_path / name) for name in ("one", "other")]
    started = [machine.start("init", "--empty") for machine in machines]
    logs = [process.communicate()[1] for process in started]
    assert sorted(process.returncode for process in started) == [0, 2], logs
    assert "does not hold the files of this database" in "".join(logs)
    first = machines[started[0].returncode != 0]
    assert "Correct CTI_DATABASE_URL" in Cti(first.home).refuses("list")
    assert first.names() == []


def test_a_slip_in_the_home_is_not_taken_for_a_repository(tmp_path):
    cti = Cti(tmp_path / "slip")
    for words in (["check"], ["backup", tmp_path / "lab.backup"]):
        assert "no repository in" in cti.refuses(*words)
    assert not cti.home.exists()
