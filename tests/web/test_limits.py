"""Uploads past a stated limit."""

import http.client
import json
import os
import zipfile

import pytest

from tests.web.client import codelet, pack, serving

UPLOADS, JOBS = 4, 2


@pytest.fixture(scope="module")
def server(new_cti):
    cti = new_cti()
    limits = {"UPLOAD_LIMIT_MB": 1, "UPLOADS_AN_HOUR": UPLOADS, "WAITING_JOBS": JOBS}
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
