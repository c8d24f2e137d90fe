import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from tests.driver import array, scalar
from tests.web.client import SCALE, Client, codelet, pack, serving, wait_for


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti()) as started:
        yield started


@pytest.fixture(scope="module")
def owner(server):
    return server.with_token()


@pytest.fixture(scope="module")
def member(server):
    return server.member("ada")


@pytest.fixture(scope="module")
def private_job(owner, tmp_path_factory):
    return owner.finished(owner.submit(codelet(tmp_path_factory.mktemp("api") / "unpublished")))


def test_a_submitted_codelet_is_run_profiled_and_given_hints(server, owner, private_job):
    assert private_job["state"] == "done"
    assert "Baseline" in private_job["log"]
    found = owner.get("/api/v1/codelets/unpublished").json
    assert (found["name"], found["language"]) == ("unpublished", "c")
    assert found["features"]["flops"] == 5000
    assert found["features"]["barriers"] is None
    assert [trial["status"] for trial in found["trials"]] == ["ok"]
    hints = owner.get("/api/v1/codelets/unpublished/hints").json["hints"]
    assert hints
    assert hints == server.cti.json("hints", "unpublished")["hints"]


def test_a_name_may_hold_spaces_and_accents_and_come_in_a_tarball(server, owner, tmp_path):
    name = "Schrödinger step (2d) + 1"
    bundle = pack(codelet(tmp_path / "step", name=name), "gztar")
    answer = owner.post("/api/v1/codelets", bundle=bundle, public="true")
    assert (answer.status, answer.json["name"]) == (201, name)
    stranger = server.stranger()
    assert stranger.get(f"/api/v1/codelets/{name}").json["name"] == name
    assert stranger.get(f"/api/v1/codelets/{name}/hints").json["hints"]
    assert name in stranger.get("/").codelets
    assert name in stranger.get(f"/codelets/{name}/").text


def test_a_bare_name_is_ones_own_and_anothers_needs_its_owner(owner, member, tmp_path):
    member.submit(codelet(tmp_path / "hers", name="twin", description="hers"), public="true")
    owner.submit(codelet(tmp_path / "mine", name="twin", description="mine"))
    assert owner.get("/api/v1/codelets/twin").json["description"] == "mine"
    assert owner.get("/api/v1/codelets/ada/twin").json["description"] == "hers"
    assert owner.get("/api/v1/codelets/ada/twin/hints").json["hints"]
    assert set(owner.get("/", q="twin").codelets) == {"twin", "ada/twin"}


def test_a_baseline_that_does_not_compile_fails_the_job_in_the_compilers_words(owner, tmp_path):
    source = "double missing(double);" + SCALE.replace("2 * x[i]", "missing(x[i])")
    job = owner.finished(owner.submit(codelet(tmp_path / "unlinked", source)))
    assert job["state"] == "failed"
    assert "compile-error" in job["outcome"]
    assert "undefined reference to `missing'" in job["log"]
    assert "ld returned 1" in job["log"]
    assert "ld returned 1" in owner.get("/codelets/unlinked/").text


def test_a_crashing_kernel_leaves_the_server_serving(owner, tmp_path):
    source = SCALE.replace("for (", "*(volatile int *)0 = 1; for (")
    job = owner.finished(owner.submit(codelet(tmp_path / "crashing", source)))
    assert (job["state"], "crashed" in job["outcome"]) == ("failed", True)
    assert owner.get("/api/v1/codelets/crashing").json["trials"][0]["seconds"] is None


def test_a_write_needs_a_token_and_a_session_is_not_one(server, owner, tmp_path):
    bundle = pack(codelet(tmp_path / "uninvited"))
    for client in (server.stranger(), server.signed_in(), Client(server.url, "cti_wrong")):
        answer = client.post("/api/v1/codelets", bundle=bundle)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert "cti token" in answer.json["error"]
    assert owner.get("/api/v1/codelets/uninvited").status == 404


@pytest.mark.parametrize("path", ["/api/v1/codelets/any", "/api/v1/jobs/1", "/"])
def test_a_bad_token_is_refused_even_for_reading(server, path):
    assert Client(server.url, "cti_wrong").get(path).status == 401


@pytest.mark.parametrize(
    "route",
    ["/api/v1/codelets/%s", "/api/v1/codelets/%s/hints", "/codelets/%s/", "/patches/%s.patch"],
)
def test_a_private_codelet_looks_like_an_unknown_one(server, member, private_job, route):
    for client in (server.stranger(), member):
        private, unknown = (client.get(route % name) for name in ("unpublished", "unpublishes"))
        assert private.status == unknown.status == 404
        assert private.text.replace("unpublished", "unpublishes") == unknown.text


def test_a_private_codelets_files_are_its_owners_alone(server, owner, private_job):
    assert owner.get("/files/unpublished", path="kernel.c").body == SCALE
    assert owner.get("/files/unpublished", path="other.c").status == 404
    assert server.stranger().get("/files/unpublished", path="kernel.c").status == 404


def test_a_job_is_its_owners_alone(server, member, private_job):
    key = private_job["id"]
    assert server.stranger().get(f"/api/v1/jobs/{key}").status == 404
    assert member.get(f"/api/v1/jobs/{key}").status == 404
    assert member.get(f"/jobs/{key}/").status == 404
    assert member.post(f"/api/v1/jobs/{key}/cancel").status == 404
    assert "unpublished" not in member.get("/jobs/").text


def _cut_short(folder):
    bundle = pack(codelet(folder), "gztar")
    bundle.write_bytes(bundle.read_bytes()[:200])
    return bundle


def _leaving(folder):
    bundle = pack(codelet(folder))
    with zipfile.ZipFile(bundle, "a") as archive:
        archive.writestr("../outside.c", "")
    return bundle


def _two(folder):
    codelet(folder / "first", name="refused")
    codelet(folder / "second")
    return pack(folder)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda folder: codelet(folder) / "kernel.c", "kernel.c: not a whole .zip or .tar.gz"),
        (_cut_short, "refused.tar.gz: not a whole"),
        (_leaving, "would leave"),
        (_two, "holds 2 codelets"),
        (lambda folder: pack(codelet(folder, flag=["-O3"])), 'Did you mean "flags"?'),
        (lambda folder: pack(codelet(folder, entry="kernal")), "refused/codelet.toml"),
    ],
)
def test_a_bad_bundle_gets_400_and_nothing_is_stored(owner, tmp_path, make, words):
    answer = owner.post("/api/v1/codelets", bundle=make(tmp_path / "refused"))
    assert (answer.status, list(answer.json)) == (400, ["error"])
    assert words in answer.json["error"]
    assert owner.get("/api/v1/codelets/refused").status == 404
    assert "refused" not in owner.get("/jobs/").text


def test_every_error_has_one_format(owner):
    answers = [
        owner.post("/api/v1/codelets", other="field"),
        owner.get("/api/v1/nothing"),
        owner.get("/api/v1/jobs/first"),
        owner.get(f"/api/v1/jobs/{10**30}"),
        owner.post("/api/v1/jobs/1"),
    ]
    assert [answer.status for answer in answers] == [400, 404, 404, 404, 405]
    assert all(list(answer.json) == ["error"] for answer in answers)
    assert "bundle" in answers[0].json["error"]


def test_a_large_upload_goes_to_disk_and_not_into_memory(cti, tmp_path):
    count = 20_000_000
    arguments = [scalar("n", 10), array("x", "in", [count], file="x.npy"), array("y", "out", [10])]
    folder = codelet(tmp_path / "large", arguments=arguments)
    np.save(folder / "x.npy", np.zeros(count))
    with serving(cti, "--no-worker") as server:
        owner, process = server.with_token(), psutil.Process(server.process.pid)
        before, resident = process.memory_info().rss, []
        with ThreadPoolExecutor() as pool:
            upload = pool.submit(owner.post, "/api/v1/codelets", bundle=pack(folder, "tar"))
            wait_for(lambda: resident.append(process.memory_info().rss) or upload.done())
    assert upload.result().status == 201
    assert max(resident) - before < 8 * count / 2


def test_a_field_that_a_route_does_not_know_is_refused(owner, tmp_path):
    bundle = pack(codelet(tmp_path / "spelt"))
    misspelt = owner.post("/api/v1/codelets", bundle=bundle, sizes="n=9")
    assert 'Did you mean "size"' in misspelt.json["error"]
    owner.post("/api/v1/codelets", bundle=bundle, size="n=9", public="true")
    assert "n = 9" in owner.get("/api/v1/codelets/spelt/file", path="codelet.toml").body
    assert owner.send("PATCH", "/api/v1/codelets/spelt", {"tag": "x"}).status == 400
    revised = owner.post("/api/v1/codelets", bundle=bundle).json
    assert (revised["visibility"], "was shared" in revised["assumptions"][0]) == ("private", True)
