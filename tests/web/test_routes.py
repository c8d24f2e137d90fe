"""Every route, as a stranger, an outsider, a member of the codelet's group, and its owner."""

import hashlib
import json
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest

from tests.driver import ROOT
from tests.web.client import SCALE, WASTEFUL, codelet, serving, wasteful

SECRET = "swordfish"
SOURCE = f"/* {SECRET} */{WASTEFUL}"
LIST_ROUTES = """
import json
from django.urls import get_resolver
def walk(resolver, start):
    for one in resolver.url_patterns:
        route = start + str(one.pattern)
        yield from walk(one, route) if hasattr(one, "url_patterns") else [route]
print(json.dumps(list(walk(get_resolver(), "/"))))
"""
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
NO_ACCOUNT_NEEDED = {"/sign-in/", "/sign-out/", "/api/v1/precedents"}
"""To send something to."""
NOTHING_THERE = re.compile(r"/api/v1/|.*/programs/<.*")
"""The API's root, and one program: only `cti extract` makes those, as in test_programs."""


@dataclass
class Things:
    """What fills the blanks of a route and its query."""

    name: str
    job: int
    trial: int
    token: int
    digest: str

    def url(self, route):
        key = self.job if "jobs" in route else self.token if "tokens" in route else self.trial
        blanks = {"name": self.name, "key": key, "digest": self.digest}
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda blank: str(blanks[blank[1]]), route)
        pair = self.trial if "trials" in route else self.name
        if "compare" in route:
            return f"{path}?a={pair}&b={pair}&trial={pair}&trial={pair}"
        return f"{path}?path=kernel.c&format=csv&codelet={self.name}"

    def neutral(self, answer):
        """The answer without what the request itself named, and without a form's token."""
        text = re.sub(r'value="\w{64}"', "", answer.body)
        text = text.replace(self.name.rpartition("/")[2], "NAME").replace(self.digest, "DIGEST")
        return answer.status, re.sub(
            rf"(?<!\d)({self.job}|{self.trial}|{self.token})\b", "KEY", text
        )


UNKNOWN = Things("ada/nonesuch", 77001, 77002, 77003, "0" * 64)


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti()) as started:
        yield started


@pytest.fixture(scope="module")
def routes(server):
    command = [sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", LIST_ROUTES]
    found = json.loads(subprocess.check_output(command, env=server.cti.environment))
    assert len(set(found)) > 60
    return sorted(set(found))


@pytest.fixture(scope="module")
def people(server):
    groups = {"ada": ["solvers"], "bob": ["solvers"], "eve": ["ocean"]}
    return {name: server.member(name, *own) for name, own in groups.items()}


def views(server, people):
    """All that mining and lists tell those outside the group."""
    paths = ["/", "/?q=kernel", "/clusters/", "/codelets/open/", "/api/v1/codelets"]
    paths += ["/api/v1/clusters", *(f"/api/v1/codelets/open/{x}" for x in ("hints", "similar"))]
    paths += ["/plot/?colour=cluster", "/api/v1/clusters?features=flops&algorithm=kmeans"]
    paths += [f"/api/v1/query?table={table}&select=*" for table in ("codelets", "nests", "trials")]
    paths += ["/api/v1/query/columns?table=trials", "/api/v1/query?device=nonesuch"]
    found = []
    for client in (server.stranger(), people["eve"]):
        found += [client.send("GET", path).text for path in paths]
        likeness = {"features": {"flops": 5000.0, "loop_depth": 2.0}, "nests": []}
        found.append(client.send("POST", "/api/v1/precedents", likeness).body)
    return [re.sub(r"just now|\d+\sminutes? ago", "", text) for text in found]


@pytest.fixture(scope="module")
def before(server, people, tmp_path_factory):
    eve, folder = people["eve"], tmp_path_factory.mktemp("routes")
    eve.finished(eve.submit(wasteful(folder / "open"), public="true"))
    eve.finished(eve.submit(codelet(folder / "plain"), public="true"))
    return views(server, people)


@pytest.fixture(scope="module")
def hidden(server, people, before, tmp_path_factory):
    """Ada's twin of a public codelet, with a gain and a variant, shared with her group."""
    ada, folder = people["ada"], tmp_path_factory.mktemp("routes")
    keys = {"description": SECRET, "tags": [SECRET], "tuning": {"parameters": {"PASSES": [40, 1]}}}
    ada.submit(codelet(folder / "treasure", SOURCE, **keys), group="solvers")
    [job] = ada.queue("tune", "treasure")
    (mine := folder / "kernel.c").write_text(f"/* {SECRET} */{SCALE}")
    added = ada.post("/api/v1/codelets/treasure/variants", upload=mine, note=SECRET)
    assert "A confirmed gain" in ada.finished(added.json["job"])["outcome"]
    trial = ada.get("/api/v1/codelets/treasure/trials").json["items"][-1]["id"]
    token = ada.get("/api/v1/tokens").json["items"][0]["id"]
    return Things("ada/treasure", job, trial, token, hashlib.sha256(SOURCE.encode()).hexdigest())


def send(client, method, url):
    """With a body that passes the checks of form, so that the route's own are reached."""
    if method == "GET":
        return client.send(method, url)
    if url.startswith("/api/"):
        name = url.rpartition("=")[2]
        body = {"kind": "run", "codelet": name} if "/jobs" in url else {"items": []}
        return client.send(method, url, {"tags": []} if method == "PATCH" else body)
    if method != "POST":
        return client.send(method, url)
    return client.send_form(url, kind="run", codelet=url.rpartition("=")[2], name="treasure")


def test_a_hidden_codelet_changes_nothing_that_others_are_told(server, people, before, hidden):
    assert views(server, people) == before
    assert SECRET in people["bob"].get("/api/v1/codelets/open/hints").body
    assert "treasure" in people["bob"].get("/api/v1/codelets/open/similar").body


@pytest.mark.parametrize("who", ["stranger", "eve", "the server's owner"])
def test_to_others_a_hidden_thing_is_like_one_that_does_not_exist(
    server, people, routes, hidden, who
):
    client = {"stranger": server.stranger(), "eve": people["eve"]}.get(who) or server.with_token()
    for route in routes:
        for method in METHODS if "<" in route or "jobs" in route else ["GET"]:
            real, unreal = (send(client, method, things.url(route)) for things in (hidden, UNKNOWN))
            assert real.status < 500, (method, route)
            assert SECRET not in real.body, (method, route)
            if "<" in route or "compare" in route or method != "GET":
                assert real.status >= 400 or "blobs/missing" in route, (method, route)
                (status, text), (same_status, same_text) = (
                    hidden.neutral(real),
                    UNKNOWN.neutral(unreal),
                )
                assert status == same_status, (method, route)
                assert re.sub(r"KEY|\d+", "", text) == re.sub(r"KEY|\d+", "", same_text), (
                    method,
                    route,
                )


def test_a_stranger_changes_nothing(server, routes, hidden):
    public = Things("open", hidden.job, 1, hidden.token, hidden.digest)
    for route in set(routes) - NO_ACCOUNT_NEEDED:
        for method in METHODS[1:]:
            status = send(server.stranger(), method, public.url(route)).status
            assert status in (401, 403, 404, 405), (method, route)


def test_a_member_of_the_group_reads_all_and_changes_nothing(people, routes, hidden):
    ada, bob = people["ada"], people["bob"]
    before = ada.get("/api/v1/codelets/treasure/parcel").json
    for route in (route for route in routes if re.search("<(path:name|digest)>", route)):
        is_the_owners = route.startswith(("/settings/", "/delete/", "/variants/"))
        assert send(bob, "GET", hidden.url(route)).status == (403 if is_the_owners else 200), route
        for method in METHODS[1:]:
            assert send(bob, method, hidden.url(route)).status in (400, 403, 405), (method, route)
    assert ada.get("/api/v1/codelets/treasure/parcel").json == before
    assert bob.get(f"/api/v1/jobs/{hidden.job}").status == 404


def test_the_owner_opens_every_page(people, routes, hidden):
    for route in routes:
        status = send(people["ada"], "GET", hidden.url(route)).status
        assert status in ((404,) if NOTHING_THERE.fullmatch(route) else (200, 405)), route
