"""What each release stored still opens, whole. make.py made these folders, which never change."""

import contextlib
import hashlib
import json
import platform
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from cti.confinement import methods
from cti.plugin import discovery
from tests.driver import Cti
from tests.web.client import Client, serving

HERE = Path(__file__).parent
NOT_IN_A_BACKUP = {"repository_worker", "repository_errand", "repository_tally"}
GROWS_WITH_THE_MODELS = {"auth_permission", "django_content_type"}
NEVER_USED = {"auth_group_permissions", "auth_user_user_permissions"}
ON_THIS_CPU = """
import sys
from cti.workflows.opening import open_repository
open_repository()
from cti.repository import models
models.Device.objects.filter(name=sys.argv[1]).update(name=sys.argv[2])
"""
DERIVED_COLUMNS = """
from cti.workflows.opening import open_repository
open_repository()
from cti.repository import codelets, models, variants
from cti.repository.models.fields import checksum
from cti.tuning.recipe import Recipe
for row in models.Revision.objects.exclude(language=""):
    assert codelets.load(row).digest == row.digest, row.codelet
for row in models.Variant.objects.all():
    assert variants.find(row.revision, row.digest).digest == row.digest, row
for row in models.Trial.objects.all():
    assert Recipe.from_key(row.recipe).key == row.recipe, row
    assert checksum(row.recipe) == row.recipe_checksum, row
for row in models.Profile.objects.all():
    assert len(row.content.exhibits) == len(row.exhibits), row
"""


class Release:
    def __init__(self, folder):
        self.folder = folder
        self.answers = self.read("answers.json")
        self.tables = tables((folder / "rows.jsonl").read_text())

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def opened(self, home):
        return Cti(shutil.copytree(self.folder / "repository", home))


@pytest.fixture(params=sorted(file.parent.name for file in HERE.glob("*/rows.jsonl")))
def release(request):
    return Release(HERE / request.param)


def python(cti, *words):
    return subprocess.check_output([sys.executable, *words], env=cti.environment, text=True)


def tables(lines):
    found = defaultdict(list)
    for table, row in map(json.loads, lines.splitlines()):
        found[table].append(row)
    return found


def as_then(now, then):
    """`now` without the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def assert_is_whole(cti, release, left_out=()):
    found = tables(python(cti, HERE / "rows.py"))
    for table, rows in release.tables.items():
        now = found[table][: len(rows)] if table in GROWS_WITH_THE_MODELS else found[table]
        assert as_then(now, rows) == ([] if table in left_out else rows), table
    blobs = {blob.name: blob.read_bytes() for blob in cti.home.glob("blobs/??/*")}
    sizes = {hashlib.sha256(content).hexdigest(): len(content) for content in blobs.values()}
    assert (sizes, sizes.keys()) == (release.answers["blobs"], blobs.keys())
    assert cti.json("check")["problems"] == []
    shown = release.answers["shown"]
    assert as_then({name: cti.json("show", name) for name in cti.names()}, shown) == shown


def assert_gains_hold(cti, release):
    """A gain belongs to a device, so the stored one becomes this machine's."""
    here = discovery.backends.named("native").devices()[0].name
    python(cti, "-c", ON_THIS_CPU, release.answers["cpu"], here)
    for name, patch in release.answers["patches"].items():
        assert cti("patch", name).stdout == patch
    assert cti.json("hints", "column-sum")["hints"][0]["confirmed"]


def assert_pages_open(server, release):
    owner, ada = (Client(server.url, release.answers["tokens"][name]) for name in ("owner", "ada"))
    lists = ("/", "/jobs/", "/workers/", "/account/", "/programs/", "/api/v1/query?table=trials")
    pages = [(client, path) for client in (owner, ada) for path in lists]
    pages += [(owner, "/programs/1/"), (owner, "/programs/1.patch")]
    pages += [(ada, f"/jobs/{job['id']}/") for job in release.tables["repository_job"]]
    own = [(owner, name) for name in release.answers["shown"]]
    for client, name in own if methods.problem() else [*own, (ada, "scale")]:
        pages += [(client, f"/{kind}/{name}/") for kind in ("codelets", "revisions", "portability")]
        pages += [(client, f"/api/v1/codelets/{name}/{part}") for part in ("profiles", "records")]
    for client, path in pages:
        assert client.send("GET", path).status == 200, path
    assert server.stranger().get("/").codelets == ["column-sum"]
    assert owner.get("/codelets/ada/scale/").status == 404


def test_the_repository_has_a_row_in_every_table(release):
    file = release.folder / "repository" / "cti.sqlite3"
    with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
        names = {name for (name,) in database.execute("SELECT tbl_name FROM sqlite_master")}
    assert names - release.tables.keys() == {"sqlite_sequence", "django_migrations", *NEVER_USED}


def test_the_repository_opens_and_works(release, tmp_path):
    cti = release.opened(tmp_path / "home")
    assert_is_whole(cti, release)
    python(cti, "-c", DERIVED_COLUMNS)
    with serving(cti, "--no-worker") as server:
        assert_pages_open(server, release)
        browser = server.stranger()
        assert browser.get("/clusters/").codelets == ["column-sum"]
        browser.send_form("/sign-in/", username="ada", password=release.answers["password"])
        assert "solvers" in browser.get("/account/").text
    assert_gains_hold(cti, release)
    if platform.machine() == release.answers["machine"]:
        assert cti.json("run", "app-multiply")["status"] == "ok"


def test_the_backup_restores_and_works(release, cti):
    cti("restore", release.folder / "repository.backup")
    assert_is_whole(cti, release, NOT_IN_A_BACKUP)
    with serving(cti, "--no-worker") as server:
        assert_pages_open(server, release)
    assert_gains_hold(cti, release)


def test_the_bundle_and_the_parcel_give_the_revision_that_they_came_from(release, cti):
    offered, records = release.read("parcel.json"), release.read("records.json")["items"]
    cti("import", release.folder / "bundle.zip")
    assert cti.json("show", "scale")["digest"] == offered["revision"]
    assert cti.json("run", "scale")["status"] == "ok"
    with serving(cti, "--no-worker") as server:
        owner, route = server.with_token(), "/api/v1/codelets/sent"
        for digest in (variant["blob"]["digest"] for variant in offered["parcel"]["variants"]):
            blob = release.folder / "repository" / "blobs" / digest[:2] / digest
            owner.send("PUT", f"/api/v1/blobs/{digest}", blob.read_bytes())
        parcel = offered["parcel"] | {"name": "sent"}
        accepted = owner.send("POST", "/api/v1/parcels", {"parcel": parcel}).json
        assert accepted["revision"] == offered["revision"]
        # A server takes no trial from its future, and this machine's clock may be behind.
        records = [one | {"created": f"2020{one['created'][4:]}"} for one in records]
        owner.send("POST", f"{route}/records", {"items": records})
        assert as_then(owner.get(f"{route}/records").json["items"], records) == records
        returned = owner.get(f"{route}/parcel").json["parcel"]
        assert (returned["files"], returned["variants"]) == (parcel["files"], parcel["variants"])


def test_a_repository_from_a_later_release_is_refused_and_left_as_it_is(release, tmp_path):
    def contents():
        with contextlib.closing(sqlite3.connect(cti.home / "cti.sqlite3")) as database:
            return list(database.iterdump()), sorted(cti.home.glob("blobs/**/*"))

    cti = release.opened(tmp_path / "home")
    with contextlib.closing(sqlite3.connect(cti.home / "cti.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (999, 'repository', '0999', '')")
    before = contents()
    for words in (["check", "--collect"], ["restore", release.folder / "repository.backup"]):
        assert "Upgrade CTI" in cti.refuses(*words)
    assert contents() == before
