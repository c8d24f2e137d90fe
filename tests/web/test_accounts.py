"""Members, groups, tokens, and what an owner may change."""

import subprocess

import pytest

from tests.web.client import SCALE, Client, codelet, serving

PASSWORD = "four unrelated words here"


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti(), "--no-worker") as started:
        yield started


@pytest.fixture(scope="module")
def ada(server):
    return server.member("ada", "solvers")


@pytest.fixture(scope="module")
def bob(server):
    return server.member("bob", "solvers", "ocean")


def is_signed_in(browser):
    return browser.get("/jobs/").status == 200


def test_a_token_is_stored_as_a_digest_and_ends_with_its_sessions_when_revoked(server, ada):
    token = ada.send("POST", "/api/v1/tokens", {"label": "laptop"}).json["token"]
    stored = b"".join(file.read_bytes() for file in server.cti.home.glob("cti.sqlite3*"))
    assert token.encode() not in stored
    program, browser = Client(server.url, token), server.stranger()
    browser.send_form("/sign-in/", token=token)
    assert is_signed_in(browser)
    assert program.get("/api/v1/account").json == {"name": "ada", "groups": ["solvers"]}
    listed = server.cti.json("token", "--list", "--user", "ada")["tokens"][-1]
    assert (listed["label"], bool(listed["used"])) == ("laptop", True)
    assert server.with_token().send("DELETE", f"/api/v1/tokens/{listed['id']}").status == 404
    assert ada.send("DELETE", f"/api/v1/tokens/{listed['id']}").status == 204
    assert program.get("/api/v1/account").status == 401
    assert not is_signed_in(browser)


def test_guessing_a_password_is_throttled_and_tells_no_name(server):
    carol = server.member("carol")
    weak = carol.send("PUT", "/api/v1/account/password", {"password": "password"})
    assert "too common" in weak.json["error"]
    with server.cti.start("user", "password", "carol", stdin=subprocess.PIPE) as setting:
        setting.communicate(f"{PASSWORD}\r\n")
    browser = server.stranger()
    browser.send_form("/sign-in/", username="carol", password=PASSWORD)
    assert is_signed_in(browser)

    guesser = server.stranger()
    answers = [guesser.send_form("/sign-in/", username="carol", password=n) for n in range(10)]
    assert {answer.status for answer in answers} == {401}
    unknown = guesser.send_form("/sign-in/", username="karol", password=0)
    assert unknown.text == answers[0].text
    late = guesser.send_form("/sign-in/", username="Carol", password=PASSWORD)
    assert (late.status, "Too many failed sign-ins" in late.text) == (429, True)

    server.cti("user", "disable", "carol")
    assert not is_signed_in(browser)
    assert carol.get("/api/v1/account").status == 401


@pytest.mark.parametrize("name", ["ADA", "starters", "a/b", ""])
def test_a_name_that_is_taken_or_odd_is_refused(server, ada, name):
    assert f'"{name}"' in server.cti.refuses("user", "add", name)


def test_a_group_sees_a_codelet_while_it_is_shared_and_they_belong(server, ada, bob, tmp_path):
    route, outsider = "/api/v1/codelets/ada/ours", server.with_token()
    ada.submit(codelet(tmp_path / "ours"), group="solvers")
    assert [client.get(route).status for client in (bob, outsider)] == [200, 404]
    [his_job] = bob.queue("run", "ours")
    assert ada.get(f"/api/v1/jobs/{his_job}").status == 404
    assert "in no group" in ada.send("PATCH", route, {"group": "ocean"}).json["error"]
    server.cti("group", "remove", "solvers", "bob")
    assert [bob.get(path).status for path in (route, f"/api/v1/jobs/{his_job}")] == [404, 404]
    server.cti("group", "add", "solvers", "bob")
    assert bob.get(route).status == 200
    assert ada.send("PATCH", route, {"visibility": "private"}).json["group"] is None
    assert bob.get(route).status == 404


def test_others_see_only_the_revisions_that_were_shared(ada, bob, tmp_path):
    route = "/api/v1/codelets/ada/revised"
    for word, shared in (("Draft", {}), ("First", {"public": "1"}), ("Second", {"public": "1"})):
        ada.submit(codelet(tmp_path / "revised", f"/* {word} */{SCALE}"), **shared)
    hers, his = (client.get(f"{route}/revisions").json["items"] for client in (ada, bob))
    assert his == hers[:2] != hers
    assert "-/* First */\n+/* Second */" in bob.get(f"{route}/diff").json["diff"]
    assert "Draft" not in bob.get(f"{route}/diff", new=his[1]["digest"]).body
    assert "Draft" in ada.get(f"{route}/diff", new=his[1]["digest"]).body
    assert bob.get(f"{route}/archive", revision=hers[2]["digest"]).status == 404


def test_leaving_a_group_takes_back_the_earlier_revisions_too(server, bob, tmp_path):
    cleo, route = server.member("cleo", "solvers"), "/api/v1/codelets/cleo/lent/revisions"
    for word in ("First", "Second"):
        cleo.submit(codelet(tmp_path / "lent", f"/* {word} */{SCALE}"), group="solvers")
    assert bob.get(route).json["count"] == 2
    server.cti("group", "remove", "solvers", "cleo")
    server.cti("group", "add", "solvers", "cleo")
    cleo.send("PATCH", "/api/v1/codelets/lent", {"group": "solvers"})
    assert bob.get(route).json["count"] == 1


def test_only_the_owner_edits_and_deletes(server, ada, bob, tmp_path):
    route = "/api/v1/codelets/ada/edited"
    key = ada.submit(codelet(tmp_path / "edited"), public="true")
    changes = {"description": "Größer\0 than it was", "tags": ["Ölfeld", " sparse", "sparse"]}
    assert [bob.send(method, route, changes).status for method in ("PATCH", "DELETE")] == [403] * 2
    assert ada.send("PATCH", route, {"tags": ["a\nb"], "visibility": "private"}).status == 400
    assert ada.send("PATCH", route, changes).json["tags"] == ["Ölfeld", "sparse"]
    assert bob.get("/api/v1/codelets", q="GRÖSSER öl").json["count"] == 1
    assert "Ölfeld" in bob.get(f"{route}/file", path="codelet.toml").body
    assert ada.send("DELETE", route).status == 204
    assert [ada.get(path).status for path in (route, f"/api/v1/jobs/{key}")] == [404, 404]


def test_the_command_line_shares_and_deletes(server, tmp_path):
    cti, route = server.cti, "/api/v1/codelets/local"
    cti("import", codelet(tmp_path / "local"))
    assert cti.json("edit", "local", "--public", "--tags", "a, b")["tags"] == ["a", "b"]
    assert server.stranger().get(route).status == 200
    assert "--yes" in cti("delete", "local", code=2, stdin=subprocess.DEVNULL).stderr
    cti("delete", "local", "--yes")
    assert server.stranger().get(route).status == 404


def test_a_list_comes_in_pages(server, tmp_path):
    dora = server.member("dora")
    for label in "abcd":
        dora.send("POST", "/api/v1/tokens", {"label": label})
    first = dora.get("/api/v1/tokens", per_page=3).json
    second = dora.send("GET", first["next"].removeprefix(server.url)).json
    assert (first["count"], second["next"]) == (5, None)
    assert [one["label"] for one in first["items"] + second["items"]] == ["first", *"abcd"]
