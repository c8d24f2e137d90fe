import http.cookiejar
import signal

import psutil
import pytest

from tests.web.client import SCALE, Client, serving


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti(), "--no-worker") as started:
        yield started


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_it_answers_only_to_its_own_host_names(server):
    client = server.stranger()
    assert client.get("/", {"Host": f"localhost:{server.port}"}).status == 200
    assert client.get("/", {"Host": "elsewhere.invalid"}).status == 400
    assert "error" in client.get("/api/v1/jobs/1", {"Host": "elsewhere.invalid"}).json


def test_a_port_in_use_is_bad_input(server):
    assert f"port {server.port} is in use" in server.cti.refuses("serve", "--port", server.port)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(cti, number):
    with serving(cti) as server:
        assert server.stranger().get("/static/base.css").status == 200
        server.process.send_signal(number)
        assert server.process.wait(30) == 0


def test_the_link_signs_the_owner_in_until_they_sign_out(server):
    owner = server.signed_in()
    assert owner.get("/submit/").status == 200
    owner.send_form("/sign-out/")
    assert owner.get("/submit/").status == 401


@pytest.mark.parametrize("key", ["", "guess", "clé"])
def test_another_link_signs_nobody_in(server, key):
    client = server.stranger()
    assert client.get("/sign-in/", key=key).status == 401
    assert client.get("/submit/").status == 401


def test_a_token_signs_its_holder_in_and_is_stored_nowhere(server):
    token, client = server.cti.json("token")["token"], server.stranger()
    assert client.send_form("/sign-in/", token=token[:-1]).status == 401
    client.send_form("/sign-in/", token=token)
    assert client.get("/submit/").status == 200
    files = [file for file in server.cti.home.rglob("*") if file.is_file()]
    assert not any(token.encode() in file.read_bytes() for file in files)


@pytest.mark.parametrize("path", ["/submit/", "/jobs/new/", "/jobs/1/cancel/"])
def test_a_form_needs_both_the_owner_and_its_csrf_token(server, path):
    fields, owner = {"source": SCALE, "size": "n=100", "kind": "profile-all"}, server.signed_in()
    assert server.stranger().send_form(path, **fields).status == 401
    forged = owner.post(path, **fields)
    assert (forged.status, "Reload its page" in forged.text) == (403, True)
    assert "No jobs yet" in owner.get("/jobs/").text


def test_one_browser_stays_signed_in_to_two_servers(server, cti):
    cookies = http.cookiejar.CookieJar()
    first = server.signed_in(cookies)
    with serving(cti, "--no-worker") as other:
        assert Client(other.url, cookies=cookies).get("/jobs/").status == 401
        second = other.signed_in(cookies)
        assert first.get("/jobs/").status == second.get("/jobs/").status == 200


def test_an_empty_repository_has_pages_that_say_what_to_do(server):
    client = server.stranger()
    assert "cti import" in client.get("/").text
    assert "nothing to map yet" in client.get("/clusters/").text
    missing = client.get("/nowhere")
    assert (missing.status, "There is no such page" in missing.text) == (404, True)
