"""The pages around a codelet: settings, revisions, comparisons, downloads, devices and jobs."""

import html
import json
import re
import subprocess
import sys
import urllib.parse

import pytest

from tests.driver import ROOT
from tests.web.client import SCALE, codelet, serving, wasteful

MARKUP = "<img src=x onerror=alert(1)>"
FAR = "native:Far <i>away"
A_WORKER_THAT_LEFT = f"""
from cti.execution.backend import Device
from cti.repository import workers
offer = workers.Offer(Device("cpu", *{FAR!r}.split(":"), "cpu", "cpu"), ["c"])
workers.sign_off(workers.announce([offer], "landlock"))
"""


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti()) as started:
        yield started


@pytest.fixture(scope="module")
def ada(server):
    return server.member("ada", "solvers")


@pytest.fixture(scope="module")
def bob(server):
    return server.member("bob", "solvers")


@pytest.fixture(scope="module")
def revised(ada, tmp_path_factory):
    """The digests of a private revision, and of the next, which the group sees."""
    folder = tmp_path_factory.mktemp("revised") / "revised"
    ada.submit(codelet(folder, "/* unpublished */" + SCALE))
    ada.finished(ada.submit(codelet(folder), group="solvers"))
    return [one["digest"] for one in ada.get("/api/v1/codelets/revised/revisions").json["items"]][
        ::-1
    ]


@pytest.fixture(scope="module")
def tuned(ada, tmp_path_factory):
    """Its trials, the last of which won."""
    ada.submit(wasteful(tmp_path_factory.mktemp("tuned") / "tuned"))
    assert "confirmed gain is" in ada.finished(ada.queue("tune", "tuned", budget=2)[0])["outcome"]
    return ada.get("/api/v1/codelets/tuned").json["trials"]


@pytest.fixture(scope="module")
def far(server, tuned):
    command = [sys.executable, ROOT / "manage.py", "shell", "-c", A_WORKER_THAT_LEFT]
    subprocess.run(command, env=server.cti.environment, check=True, capture_output=True)


def follow(client, page, start):
    link = urllib.parse.urlsplit(html.unescape(re.search(f'href="({start}[^"]*)"', page.body)[1]))
    return client.get(urllib.parse.unquote(link.path), **dict(urllib.parse.parse_qsl(link.query)))


def test_an_owner_describes_shares_and_deletes_a_codelet(server, ada, bob, tmp_path):
    ada.finished(ada.submit(codelet(tmp_path / "mine")))
    assert bob.get("/settings/mine/").status == bob.get("/delete/mine/").status == 404
    fields = {"description": "Twice x.", "tags": "blas, level one,", "group": "solvers"}
    assert ada.send_form("/settings/mine/", visibility="group", **fields).status == 200
    for path in ("/", "/codelets/mine/"):
        assert "Group solvers by ada blas level one" in bob.get(path).text
    assert "Settings" not in bob.get("/codelets/mine/").text
    assert bob.send_form("/settings/mine/", visibility="public").status == 403
    assert bob.send_form("/delete/mine/", name="mine").status == 403

    for wrong in ({"tags": "x" * 101}, {"revision": "an earlier one"}):
        refused = ada.send_form("/settings/mine/", visibility="public", **wrong)
        assert (refused.status, "Twice x." in refused.text) == (400, True)
    assert server.stranger().get("/codelets/mine/").status == 404

    assert "1 revision and 1 trial go with it" in ada.get("/delete/mine/").text
    assert ada.send_form("/delete/mine/", name="other").status == 400
    assert "mine" not in ada.send_form("/delete/mine/", name="mine").codelets


def test_only_a_member_of_a_group_is_offered_one(server, ada):
    assert '<option value="solvers">' in ada.get("/submit/").body
    assert 'name="group"' not in server.signed_in().get("/submit/").body


def test_revisions_show_their_diff_and_each_downloads(ada, revised):
    old, new = revised
    assert "-/* unpublished */" in ada.get("/revisions/revised/").text
    assert "+/* unpublished */" in ada.get("/revisions/revised/", old=new, new=old).text
    assert "unpublished" in ada.get("/files/revised", path="kernel.c", revision=old).body
    archive = follow(ada, ada.get("/revisions/revised/"), "/archives/")
    assert archive.body.startswith("PK")
    assert 'filename="revised.zip"' in archive.headers["Content-Disposition"]


def test_a_revision_that_was_not_shared_does_not_exist_for_others(bob, revised):
    old, page = revised[0][:12], bob.get("/revisions/revised/")
    assert page.status == 200
    assert not re.search(f"{old}|unpublished", page.body)
    assert bob.get("/revisions/revised/", old=old).status == 404
    assert bob.get("/archives/revised.zip", revision=old).status == 404
    assert bob.get("/files/revised", path="kernel.c", revision=old).status == 404


def test_a_trial_is_set_beside_its_baseline_with_no_ratio_but_its_own(ada, bob, tuned):
    page = ada.get("/compare/trials/", trial=tuned[-1]["id"])
    for words in ("PASSES401", "+PASSES = [1, 40]", "samples of trial"):
        assert words in page.text
    assert len(re.findall(r"[\d.]+×", page.text)) == 1
    assert bob.get("/compare/trials/", trial=tuned[-1]["id"]).status == 404
    assert ada.get("/compare/trials/", trial="last").status == 400


def test_two_codelets_are_compared_from_the_list_of_similar_ones(ada, bob, tuned, revised):
    page = follow(ada, ada.get("/codelets/tuned/"), r"/compare/codelets/\?a=tuned&amp;b=revised")
    assert re.search(r"Distance \d\.\d\d", page.text)
    assert "Floating-point operations in one call200 k5 k" in page.text
    assert "- for (volatile int pass" in page.text
    assert bob.get("/compare/codelets/", a="revised", b="tuned").status == 404


def test_a_codelet_without_source_has_the_pages_that_apply(server, tmp_path):
    entries = {str(n): {"TILE": n, "time": 1 / n, "times": [1 / n]} for n in (1, 2)}
    heading = {"device_name": MARKUP, "kernel_name": "space", "tune_params_keys": ["TILE"]}
    cache = tmp_path / "space.json"
    cache.write_text(json.dumps(heading | {"tune_params": {"TILE": [1, 2]}, "cache": entries}))
    server.cti("results", "import", cache, "--codelet", "space")
    owner = server.signed_in()
    page = owner.get("/codelets/space/")
    assert "Archive" not in page.text
    assert "<img src=x" not in page.body
    a, b = re.findall(r'name="trial" value="(\d+)"', page.body)
    assert "TILE12" in owner.send("GET", f"/compare/trials/?trial={a}&trial={b}").text
    for path in ("/revisions/space/", "/settings/space/", "/delete/space/"):
        assert owner.get(path).status == 200
    for kind in re.findall(r'name="format" value="(\w+)"', page.body):
        assert "TILE" in owner.get("/results/space", format=kind, device=MARKUP).body


def test_a_page_and_its_forms_are_about_the_chosen_device(ada, far):
    usual, there = ada.get("/codelets/tuned/"), ada.get("/codelets/tuned/", device=FAR)
    assert re.search(r"s a call · [\d.]+× at best", usual.text)
    assert "Far <i>away Not run yet" in usual.text
    assert "+PASSES = [1, 40]" in follow(ada, usual, "/patches/").body
    assert "/patches/" not in there.body
    forms = re.findall(r'action="/(?:jobs/new|variants/tuned)/".*?</form>', there.body, re.DOTALL)
    devices = {re.search(r'name="device" value="([^"]*)"', form)[1] for form in forms}
    assert devices == {"all", html.escape(FAR)}
    assert 'No device "gone"' in ada.get("/codelets/tuned/", device="gone").text


def test_a_job_says_what_it_waits_for_and_is_retried(server, ada, far):
    key = ada.start_job("run", codelet="tuned", device=FAR)
    assert "no living one has Far <i>away" in ada.get(f"/jobs/{key}/").text
    workers = ada.get("/workers/").text
    assert "offline CPU Far <i>away C Confined by landlock" in workers
    assert "Far <i>away C 1 1 none alive" in workers
    assert server.stranger().get("/workers/").status == 401

    cancelled = ada.send_form(f"/jobs/{key}/cancel/")
    assert "For Far <i>away" in follow(ada, cancelled, r"/codelets/tuned/\?").text
    assert f"Job {key}" in ada.send_form(f"/jobs/{key}/retry/").text
    listed = ada.get("/jobs/", state="cancelled").body
    assert re.findall(r'href="/jobs/(\d+)/"', listed) == [str(key)]


def test_file_names_notes_and_compiler_output_stay_text(ada, revised, tmp_path):
    folder = codelet(tmp_path / "marked", file=f"k{MARKUP}.c", description=MARKUP, tags=[MARKUP])
    ada.submit(folder)
    job = ada.send_form("/variants/marked/", source=f"#error {MARKUP}{SCALE}", note=MARKUP)
    key = int(job.url.split("/")[-2])
    assert f"#error {MARKUP}" in ada.finished(key)["log"]
    failed = ada.get("/api/v1/codelets/marked").json["trials"][-1]["id"]
    pages = [
        *(ada.get(f"/{kind}/marked/") for kind in ("codelets", "revisions", "settings")),
        *map(ada.get, ("/", "/jobs/", f"/jobs/{key}/")),
        ada.get("/compare/trials/", trial=failed),
        ada.get("/compare/codelets/", a="marked", b="revised"),
    ]
    for page in pages:
        assert (page.status, "&lt;img src=x" in page.body) == (200, True), page.url
        assert "<img src=x" not in page.body, page.url
