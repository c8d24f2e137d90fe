import re

import pytest

from tests.web.client import Client, serving

PASSWORD, ANOTHER = "tiles of sixty-four", "unrolled by eight"


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti(), "--no-worker") as started:
        yield started


@pytest.fixture(scope="module")
def token(server):
    return server.member("ada", "solvers").token


def session(server, **fields):
    client = server.stranger()
    return client, client.send_form("/sign-in/", **fields)


def change(client, password, **fields):
    return client.send_form(
        "/account/password/", **{"password": password, "again": password} | fields
    )


def test_a_new_member_signs_in_with_a_token_and_chooses_a_password(server):
    token = server.member("new", "imaging").token
    (client, first), (other, _) = session(server, token=token), session(server, token=token)
    for words in ("Choose a password", "In the group imaging", f"cti remote add lab {server.url}"):
        assert words in first.text
    assert "The two differ" in change(client, PASSWORD, again=ANOTHER).text
    assert "too short" in change(client, "tile").text
    assert "Your password is saved" in change(client, PASSWORD).text
    assert (client.get("/jobs/").status, other.get("/jobs/").status) == (200, 401)

    assert change(client, ANOTHER).status == 400
    assert "not your present password" in change(client, ANOTHER, present="a guess").text
    assert change(client, ANOTHER, present=PASSWORD).status == 200
    assert session(server, username="new", password=ANOTHER)[1].url == f"{server.url}/"


def test_guesses_at_the_present_password_and_at_sign_in_share_one_limit(server):
    member = server.member("guessed")
    member.send("PUT", "/api/v1/account/password", {"password": PASSWORD})
    statuses = [change(member, ANOTHER, present="a guess").status for _ in range(11)]
    assert statuses == [400] * 10 + [429]
    _, refused = session(server, username="guessed", password=PASSWORD, next="/jobs/")
    assert (refused.status, "Too many failed sign-ins" in refused.text) == (429, True)
    assert 'name="next" value="/jobs/"' in refused.body
    assert int(refused.headers["Retry-After"]) > 0


def test_signing_in_leads_back_to_the_page_asked_for(server, token):
    asked = server.stranger().get("/jobs/", state="failed")
    back = re.search(r'name="next" value="([^"]*)"', asked.body)[1]
    assert session(server, token=token, next=back)[1].url == f"{server.url}/jobs/?state=failed"


@pytest.mark.parametrize(
    "place", ["https://elsewhere.invalid/", "//elsewhere.invalid", "///elsewhere.invalid", "jobs"]
)
def test_it_leads_to_no_other_site(server, place):
    assert 'name="next" value=""' in server.stranger().get("/sign-in/", next=place).body


def test_a_token_is_shown_once_and_only_its_holder_revokes_it(server, token):
    client, _ = session(server, token=token)
    made = client.send_form("/account/tokens/", label="<b>laptop")
    assert made.headers["Cache-Control"] == "no-store"
    holder = Client(server.url, re.search(r"cti_[\w-]+", made.body)[0])
    page = holder.get("/account/")
    assert "&lt;b&gt;laptop" in page.body
    assert holder.token not in page.body
    revoke = re.search(r"/account/tokens/\d+/revoke/", page.body)[0]
    assert server.signed_in().send_form(revoke).status == 404
    assert "laptop" not in client.send_form(revoke).text
    assert holder.get("/account/").status == 401
    assert client.send_form("/account/tokens/", label="x" * 101).status == 400
