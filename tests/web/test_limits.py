"""Uploads and queries past a stated limit."""

import hashlib
import http.client
import json
import os
import zipfile

import numpy as np
import pytest

from tests.driver import array, scalar
from tests.web.client import codelet, pack, serving

UPLOADS, JOBS = 4, 2


@pytest.fixture(scope="module")
def server(new_cti):
    cti = new_cti()
    limits = {"UPLOAD_LIMIT_MB": 1, "UPLOADS_AN_HOUR": UPLOADS, "WAITING_JOBS": JOBS}
    limits |= {"QUOTA_MB": 1, "QUERY_SECONDS": 5}
    cti.environment |= {f"CTI_{name}": str(value) for name, value in limits.items()}
    with serving(cti, "--no-worker") as started:
        yield started


@pytest.fixture
def member(server, request):
    return server.member(request.node.name[:60].replace("[", "-").strip("]"))


def test_a_large_upload_is_refused_in_words_that_its_sender_gets_to_read(member, tmp_path):
    (large := tmp_path / "large.zip").write_bytes(os.urandom(30 << 20))
    answer = member.post("/api/v1/codelets", bundle=large)
    assert (answer.status, "over 1 MB" in answer.json["error"]) == (413, True)


@pytest.mark.parametrize("headers", [{}, {"Expect": "100-continue"}])
def test_it_is_refused_before_any_of_it_is_sent(server, headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("POST", "/api/v1/codelets", headers={"Content-Length": 10**12, **headers})
    with connection.getresponse() as answer:
        assert (answer.status, "limit" in json.load(answer)["error"]) == (413, True)


def test_an_archive_may_not_unpack_to_more(member, tmp_path):
    (codelet(tmp_path / "padded") / "zeros").write_bytes(bytes(2 * 10**6))
    for kind in ("zip", "gztar"):
        answer = member.post("/api/v1/codelets", bundle=pack(tmp_path / "padded", kind))
        assert "unpacks to over 1 MB" in answer.json["error"]


def test_uploads_are_limited_for_each_member(server, member, tmp_path):
    with zipfile.ZipFile(empty := tmp_path / "empty.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    answers = [member.post("/api/v1/codelets", bundle=empty) for _ in range(UPLOADS + 1)]
    assert [answer.status for answer in answers] == [400] * UPLOADS + [429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 3600
    assert server.with_token().post("/api/v1/codelets", bundle=empty).status == 400


def test_unfinished_jobs_are_limited_and_a_refused_codelet_is_not_stored(member, tmp_path):
    keys = [member.submit(codelet(tmp_path / f"c{n}")) for n in range(JOBS)]
    bundle = pack(codelet(tmp_path / "surplus"))
    assert member.post("/api/v1/codelets", bundle=bundle).status == 429
    assert member.get("/api/v1/codelets/surplus").status == 404
    member.post(f"/api/v1/jobs/{keys[0]}/cancel")
    assert member.post("/api/v1/codelets", bundle=bundle).status == 201


def test_a_members_files_are_limited_and_each_counts_once(server, member, tmp_path):
    def submit(client, name, values):
        arguments = [scalar("n", "n"), array("x", "in", file="x.npy"), array("y", "out")]
        folder = codelet(tmp_path / name, arguments=arguments, sizes={"n": len(values)})
        np.save(folder / "x.npy", values)
        answer = client.post("/api/v1/codelets", bundle=pack(folder))
        client.post(f"/api/v1/jobs/{answer.json.get('job')}/cancel")
        return answer

    ones, twos = np.full(75_000, 1.0), np.full(75_000, 2.0)
    assert [submit(member, name, ones).status for name in ("first", "twin")] == [201, 201]
    refusal = submit(member, "other", twos)
    assert (refusal.status, "Yours hold 0.6 MB" in refusal.json["error"]) == (413, True)
    assert member.get("/api/v1/codelets/other").status == 404
    route = f"/api/v1/blobs/{hashlib.sha256(twos).hexdigest()}"
    assert member.send("PUT", route, twos.tobytes()).status == 413
    for name in ("first", "twin"):
        member.send("DELETE", f"/api/v1/codelets/{name}")
    assert member.send("PUT", route, twos.tobytes()).status == 201


def test_a_strangers_queries_use_up_their_time_and_no_members(server, member):
    stranger = server.stranger()  # It has one second, which a query holds until it has ended.
    assert [stranger.get("/api/v1/query").status for _ in range(2)] == [200, 429]
    for path in ("/clusters/", "/plot/", "/api/v1/clusters", "/api/v1/query/columns"):
        assert 0 < int(stranger.get(path).headers["Retry-After"]) <= 600
    assert stranger.get("/api/v1/codelets").status == 200
    assert member.get("/api/v1/query").status == 200
