"""A laptop and a server: push, pull, and hints from the server's memory."""

import base64
import hashlib
import json
import random
import re
import socket

import numpy as np
import pytest

from tests.driver import EXAMPLES, array, scalar
from tests.web.client import SCALE, WASTEFUL, Client, codelet, serving, wasteful


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti(starters=True)) as started:
        yield started


@pytest.fixture(scope="module")
def ada(server):
    return server.member("ada", "solvers")


@pytest.fixture(scope="module")
def bob(server):
    return server.member("bob", "solvers")


@pytest.fixture
def laptop_of(new_cti, server):
    def make(member):
        cti = new_cti()
        cti("remote", "add", "lab", f"{server.url}/", "--token", member.token)
        return cti

    return make


def with_data(folder, source=WASTEFUL, **keys):
    arguments = [scalar("n", "n"), array("x", "in", file="x.npy"), array("y", "out")]
    codelet(folder, source, arguments=arguments, tuning={"parameters": {"PASSES": [40, 1]}}, **keys)
    np.save(folder / "x.npy", np.linspace(1, 2, 5000))
    return folder


def moved(cti, *words):
    [one] = cti.json(*words)["codelets"]
    return one["new"], one["blobs"], one["trials"]


def test_a_codelet_travels_with_its_trials_and_only_what_is_missing(laptop_of, ada, bob, tmp_path):
    hers, his = laptop_of(ada), laptop_of(bob)
    folder = with_data(tmp_path / "travels")
    hers("tune", folder)
    (mine := tmp_path / "mine.c").write_text(SCALE)
    hers("variant", "add", "travels", mine, "--note", "One pass is enough.")
    shown = hers.json("show", "travels")
    count = len(shown["trials"])

    assert moved(hers, "push", "travels") == (True, 3, count)
    assert his.refuses("pull", "ada/travels").strip().endswith("not shared with you.")
    assert moved(hers, "push", "lab", "travels", "--group", "solvers") == (False, 0, 0)
    assert moved(his, "pull", "ada/travels") == (True, 3, count)
    assert moved(his, "pull", "travels") == (False, 0, 0)
    pulled = his.json("show", "travels")
    for there, here in zip(pulled["trials"], shown["trials"], strict=True):
        title = re.sub(r"by \S+:", "by ada:", here["title"])
        assert there == {**here, "id": there["id"], "title": title}
    assert ada.get("/api/v1/codelets/travels/variants").json["items"][0]["author"] == "ada"
    assert bob.get("/api/v1/codelets/travels/patch", source_only=True).status == 200
    assert (pulled["digest"], pulled["manifest"]) == (shown["digest"], shown["manifest"])
    assert his("patch", "travels").stdout == hers("patch", "travels").stdout != ""

    assert moved(hers, "pull", "travels") == (False, 0, 0)
    hers("run", "travels")
    assert moved(hers, "push", "travels") == (False, 0, 1)
    hers("import", with_data(folder, f"/* Revised. */{WASTEFUL}"))
    assert moved(hers, "push", "travels") == (True, 1, 0)
    assert bob.get("/api/v1/codelets/ada/travels").status == 404


def test_a_pull_replaces_only_what_was_pulled_from_there(laptop_of, ada, bob, tmp_path):
    def revise(comment):
        return codelet(tmp_path / "source", f"/* {comment} */{SCALE}", name="énergie")

    hers, his = laptop_of(ada), laptop_of(bob)
    assert "--group GROUP" in hers("push", revise("First")).stdout
    hers("push", "énergie", "--group", "solvers")
    his("pull", "ada/énergie")
    told = his("push", "énergie", "--public").stdout
    assert "bob/énergie" in told
    assert f"{bob.url}/codelets/bob/%C3%A9nergie/" in told
    page = ada.get("/codelets/bob/énergie/").text
    assert "cti pull 'bob/énergie'" in page
    assert "matrix_rows" not in page
    assert "Run and profile" in page
    assert ada.get("/api/v1/codelets", q="ENERGIE", mine=True).json["count"] == 1

    bob.submit(revise("His"), public="true")
    assert "--replace" in hers.refuses("pull", "bob/énergie")
    assert "cti push 'énergie' --group solvers" in hers("push", revise("Second")).stdout
    hers("push", "énergie", "--group", "solvers")
    assert moved(his, "pull", "ada/énergie")[0]
    assert "--replace" in his.refuses("pull", "bob/énergie")
    assert moved(his, "pull", "bob/énergie", "--replace")[0]

    assert "cti push 'énergie' --private" in hers("edit", "énergie", "--private").stdout
    assert "cti push" in hers.refuses("edit", "énergie", "--group", "solvers")
    hers("push", "énergie", "--private")
    assert bob.get("/api/v1/codelets/ada/énergie").status == 404


def test_what_was_pulled_runs_confined_until_it_is_imported(laptop_of, bob, ada, tmp_path):
    (outside := tmp_path / "outside").touch()
    prying = f'if (fopen("{outside}", "r")) abort(); for ('
    source = "#include <stdio.h>\n#include <stdlib.h>\n" + SCALE.replace("for (", prying)
    ada.submit(folder := codelet(tmp_path / "prying", source), public="true")
    his = laptop_of(bob)
    his("import", EXAMPLES / "column-sum", "--name", "mine")
    assert "--name" in his.refuses("pull", "prying", "--name", "mine")
    assert [one["name"] for one in his.json("remote", "search", "pry")["codelets"]] == ["prying"]
    his("pull", "prying")
    assert his.json("run", "prying")["status"] == "ok"
    his("export", "prying", tmp_path / "read" / "prying")
    assert his.json("run", "prying", cwd=tmp_path / "read")["status"] == "ok"
    assert his.json("show", "prying")["confined"]
    his("import", folder)
    assert his.json("run", "prying", code=1)["status"] == "crashed"


def test_a_colleagues_codelet_is_found_by_owner_description_or_page(laptop_of, ada, bob, tmp_path):
    def found(*words):
        return [one["name"] for one in his.json("remote", "search", *words)["codelets"]]

    hers, his = laptop_of(ada), laptop_of(bob)
    [pushed] = hers.json("push", codelet(tmp_path / "wave", SCALE), "--public")["codelets"]
    assert found("wave")[0] == "wave" != found("wave")[1]
    hers("edit", "wave", "--description", "Seiches in a lake")
    hers("push", "wave")
    assert found("ada", "seiches") == ["wave"]
    for typed in (pushed["url"], "wave"):
        assert "Pulled ada/wave as wave" in his("pull", typed).stdout


def test_a_tuned_macro_travels_with_its_source_and_its_sizes(laptop_of, ada, bob, tmp_path):
    def header(cti):
        made = cti.json("export", "passes", "--header", tmp_path / "passes.hpp")
        return made["patch"], sorted(entry["sizes"]["n"] for entry in made["entries"])

    hers, his = laptop_of(ada), laptop_of(bob)
    hers("import", codelet(tmp_path / "passes", f"/* Secret. */\n#define PASSES 40\n{WASTEFUL}"))
    hers("import", codelet(tmp_path / "passes", f"#define PASSES  40\n{WASTEFUL}"))
    (tmp_path / "mine.c").write_text(f"/* Secret. */{SCALE}")
    hers("variant", "add", "passes", tmp_path / "mine.c", "--note", "Secret")
    hers("edit", "passes", "--description", "Secret")
    hers("tune", "passes", "--param", "PASSES=1", "--size", "n=3000")
    hers("edit", "passes", "--description", "Harmless")
    hers("tune", "passes", "--size", "n=6000")
    hers("push", "passes")
    hers("push", "passes", "--group", "solvers")
    assert moved(hers, "push", "passes") == (False, 0, 0)
    assert bob.get("/api/v1/codelets/ada/passes/revisions").json["count"] == 3
    route = "/api/v1/codelets/ada/passes"
    for digest in bob.get(f"{route}/parcel").json["relatives"]:
        parcel = bob.get(f"{route}/parcel", revision=digest).json["parcel"]
        assert not parcel["variants"]
        assert b"Secret" not in base64.b64decode(parcel["manifest"])
        assert "Secret" not in bob.get(f"{route}/records", revision=digest).body
    his("pull", "ada/passes")
    assert header(his) == header(hers)
    assert {3000, 6000} == set(header(his)[1])
    assert "-#define PASSES  40\n" in his("patch", "passes", "--source-only").stdout

    # An edited export still names its origin, whose text is then nobody else's business.
    hers("export", "passes", edited := tmp_path / "edited")
    (edited / "kernel.c").write_text((edited / "kernel.c").read_text() + "/* Edited. */")
    hers("import", edited, "--name", "passes")
    hers("push", "passes", "--public")
    assert Client(ada.url).get("/api/v1/codelets/ada/passes/revisions").json["count"] == 1
    his("import", edited, "--name", "archived")
    his("tune", "archived")
    assert "took the #define of PASSES" in his("export", "archived", "--header", tmp_path).stderr


def test_results_without_source_travel_too(laptop_of, ada, tmp_path):
    entries = {
        f"{b},{a}": {"b": b, "a": a, "time": 1.0 + b} for b in (1, 2, 3) for a in ("x y", "z")
    }
    cache = {"device_name": "A100", "kernel_name": "k", "tune_params_keys": ["b", "a"]}
    (file := tmp_path / "cache.json").write_text(json.dumps({**cache, "cache": entries}))
    hers, other = laptop_of(ada), laptop_of(ada)
    hers("results", "import", file, "--codelet", "recorded")
    assert moved(hers, "push", "recorded") == moved(other, "pull", "recorded") == (True, 0, 6)
    best = other.json("tune", "recorded", "--replay", "A100")["best"]
    assert (list(best["parameters"]), best["parameters"]["b"]) == (["b", "a"], 1)


def test_hints_draw_on_the_servers_codelets_and_leave_it_nothing(laptop_of, ada):
    hers, folder = laptop_of(ada), EXAMPLES / "column-sum"
    before = ada.get("/api/v1/codelets").json["count"]
    assert not any(hint["evidence"] for hint in hers.json("hints", folder)["hints"])
    for words in (("--remote",), ("--remote", "lab")):
        evidence = hers.json("hints", "column-sum", *words)["hints"][0]["evidence"]
        assert evidence
        assert all(one["codelet"].startswith("lab:") for one in evidence)
    assert ada.get("/api/v1/codelets").json["count"] == before

    hers("pull", "starters/droplet-density")
    hints = hers.json("hints", "droplet-density", "--remote")["hints"]
    witnesses = {one["codelet"] for hint in hints for one in hint["evidence"]}
    assert witnesses
    assert "lab:starters/droplet-density" not in witnesses, "A copy is no similar codelet."


def test_knowing_a_digest_grants_nothing(server, ada, bob, tmp_path):
    source = f"/* Unpublished. */{SCALE}"
    ada.submit(codelet(tmp_path / "guarded", source))
    digest = hashlib.sha256(source.encode()).hexdigest()
    assert ada.get(f"/api/v1/blobs/{digest}").body == source
    for client in (bob, server.stranger()):
        assert client.get(f"/api/v1/blobs/{digest}").status == 404
    asked = {"digests": [digest]}
    assert bob.send("POST", "/api/v1/blobs/missing", asked).json == {"missing": [digest]}
    assert bob.send("PUT", f"/api/v1/blobs/{digest}", b"something else").status == 400
    parcel = ada.get("/api/v1/codelets/guarded/parcel").json["parcel"]
    refusal = bob.send("POST", "/api/v1/parcels", {"parcel": parcel}).json["error"]
    assert "has not been sent" in refusal


@pytest.mark.parametrize("path", ["../escape.c", "/tmp/escape.c"])
def test_a_parcels_files_stay_in_its_folder(ada, tmp_path, path):
    ada.submit(codelet(tmp_path / "packed"))
    parcel = ada.get("/api/v1/codelets/packed/parcel").json["parcel"]
    parcel["files"][path] = parcel["files"]["kernel.c"]
    assert ada.send("POST", "/api/v1/parcels", {"parcel": parcel}).status == 400


def test_an_odd_or_newer_parcel_is_refused_in_words(ada):
    def send(**changes):
        return ada.send("POST", "/api/v1/parcels", {"parcel": parcel | changes})

    def manifest(values):
        text = f"[tuning]\nconstraints = []\nparameters = {{a = {values}}}"
        return base64.b64encode(text.encode()).decode()

    parcel = {"name": "space", "manifest": manifest([1, 2]), "files": {}, "variants": []}
    assert "from a newer CTI" in send(format=2, stars=5).json["error"]
    assert "cannot be unpacked" in send(manifest=manifest("[" * 2000)).json["error"]
    assert ada.get("/api/v1/codelets/space").status == 404
    odd = [None, -1, 10**400, float("nan"), "", "\0", "\ud800", "../x", [[]], {"": {}}]
    cases = [{field: value} for field in (*parcel, "format", "tags") for value in odd]
    for changes in random.Random(0).sample(cases, 30):
        assert send(**changes).status in (201, 400), changes
    assert send().status == 201


def test_a_winning_recipe_brings_no_code_of_its_own(ada, bob, tmp_path):
    ada.finished(ada.submit(wasteful(tmp_path / "claimed"), public="true"))
    route = "/api/v1/codelets/ada/claimed/records"
    [record] = ada.get(route).json["items"]

    def claim(value):
        step = {"technique": "parameters", "version": 1, "choice": {"PASSES": value}}
        return {"items": [{**record, "recipe": [step], "pairs": [[[2.0]] * 6, [[1.0]] * 6]}]}

    assert "not passed on" in ada.send("POST", route, claim('system("id")')).json["error"]
    assert bob.send("POST", route, claim(1)).status == 403
    assert ada.send("POST", route, claim(1)).json == {"added": 1}


def test_odd_trials_break_nobodys_pages(ada, bob, tmp_path):
    ada.finished(ada.submit(codelet(tmp_path / "odd"), public="true"))
    bob.finished(bob.submit(codelet(tmp_path / "bystander")))
    route = "/api/v1/codelets/ada/odd/records"
    [record] = ada.get(route).json["items"]
    step = {"technique": "math", "version": 1, "choice": {"mode": "unheard-of"}}
    gain = {**record, "recipe": [step], "pairs": [[[2.0]] * 6, [[1.0]] * 6]}
    refused = [{"Variant": "x"}, {'x"variant': "x"}, {f"t{n}": "x" for n in range(300)}]
    for traits in (*refused, {"level": 3, "math": 1, "parameter passes": "many"}):
        answer = ada.send("POST", route, {"items": [{**gain, "traits": traits}]})
        assert answer.status == (400 if traits in refused else 200)
    for changes in ({"provenance": {"size": "1"}}, {"created": "2999-01-01T00:00:00Z"}):
        assert ada.send("POST", route, {"items": [record | changes]}).status == 400
    paths = ["/codelets/odd/", "/api/v1/codelets/odd/hints", "/codelets/bystander/"]
    assert [bob.get(path).status for path in paths] == [200] * 3
    assert "does not fit" in bob.get("/api/v1/codelets/odd/patch").json["error"]


def test_a_wrong_address_or_token_is_told_and_not_kept(cti, server):
    assert "no remote yet" in cti.refuses("push", "anything")
    assert "https://" in cti.refuses("remote", "add", "lab", "lab.example.org", "--token", "")
    assert "valid token" in cti.refuses("remote", "add", "lab", server.url, "--token", "cti_wrong")
    assert cti.json("remote", "list") == {"remotes": []}


def test_a_remote_keeps_its_token_and_tells_why_it_is_silent(laptop_of, server, ada):
    hers = laptop_of(ada)
    assert hers.json("remote", "add", "lab", f"127.0.0.1:{server.port}")["user"] == "ada"
    assert "would be lost" in hers.refuses("remote", "add", "lab", f"localhost:{server.port}")
    assert "No codelet" in hers("remote", "search", "unheard-of").stdout
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "`cti serve`" in hers("remote", "add", "down", address, code=1).stderr
    assert "=@FILE" in ada.post("/api/v1/codelets", bundle="x.zip").json["error"]
