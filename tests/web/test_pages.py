import math
import re

import pytest

from tests.web.client import SCALE, codelet, serving, wasteful

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    codelet(root / "public" / "shown", tags=["géo", "shared"], description="For everyone.")
    marked = f"/* {MARKUP} */ double missing(double);" + SCALE.replace("2 *", "missing(1) *")
    codelet(root / "public" / "marked", marked, description=MARKUP, tags=[MARKUP])
    codelet(root / "private" / "secret", tags=["shared-not"], sizes={"n": 6000})
    wasteful(root / "private" / "wasteful")
    return root


@pytest.fixture(scope="module")
def server(new_cti, folders):
    cti = new_cti()
    cti("import", folders / "public", "--public")
    cti("import", folders / "private")
    with serving(cti) as started:
        yield started


@pytest.fixture(scope="module")
def owner(server):
    return server.signed_in()


@pytest.fixture(scope="module")
def profiled(owner):
    assert owner.finished(owner.start_job("profile-all"))["state"] == "done"


def test_looking_at_a_codelet_neither_runs_nor_profiles_it(server, owner, tmp_path):
    server.cti("import", codelet(tmp_path / "untouched"))
    page = owner.get("/codelets/untouched/").text
    assert "It has not run yet" in page
    assert "Floating-point operations in one callflops unknown" in page
    assert owner.get("/api/v1/codelets/untouched/hints").json["hints"]
    assert "not profiled" in owner.get("/clusters/").text
    found = owner.get("/api/v1/codelets/untouched").json
    assert (found["trials"], set(found["features"].values())) == ([], {None})


def test_a_codelets_page_shows_its_source_arguments_features_and_neighbours(owner, profiled):
    page = owner.get("/codelets/shown/")
    assert '<span class="k">for</span>' in page.body
    assert re.search(r"4 for \(int i = 0; i < n; i\+\+\) .* vectorized.*5 y\[i\]", page.text)
    assert "x float64 in 5,000 40 kB random" in page.text
    assert "Floating-point operations in one callflops 5 k" in page.text
    assert "secret" in page.codelets
    assert "Both are" in page.text


def test_a_stranger_sees_no_private_codelet_anywhere(server, owner, profiled):
    job = owner.finished(owner.start_job("try-top", codelet="secret", count=1))
    assert job["state"] == "done"
    assert len(owner.get("/api/v1/codelets/secret").json["trials"]) == 2
    for path in ("/", "/clusters/", "/codelets/shown/", "/api/v1/codelets/shown/hints"):
        assert "secret" in owner.get(path).body
        seen = server.stranger().get(path)
        assert seen.status == 200
        assert not re.search("secret|shared-not", seen.body)


def test_the_map_links_to_every_profiled_codelet_under_a_label(server, profiled):
    drawing = re.search(r"<svg.*</svg>", server.stranger().get("/clusters/").body, re.DOTALL)[0]
    assert set(re.findall(r'href="/codelets/(\w+)/"', drawing)) == {"shown", "marked"}
    assert re.search(r'<text class="label"[^>]*>\w', drawing)


def test_a_tuned_gain_shows_in_the_list_and_downloads_as_a_patch(server, owner):
    assert owner.get("/patches/wasteful.patch").status == 404
    job = owner.finished(owner.start_job("tune", codelet="wasteful", budget=5))
    assert "The best confirmed gain" in job["outcome"]
    speedup = re.search(r"[\d.]+×", job["outcome"])[0]
    assert speedup in owner.get("/", q="wasteful").text
    assert "+PASSES = [1, 40]" in owner.get("/codelets/wasteful/").text
    assert owner.get("/patches/wasteful.patch").body == server.cti("patch", "wasteful").stdout


def test_a_persons_text_stays_text(owner):
    key = owner.start_job("analyse", codelet="marked")
    assert owner.finished(key)["state"] == "failed"
    pages = [
        owner.get("/"),
        owner.get("/", q=f'">{MARKUP}', tag=MARKUP),
        owner.get("/codelets/marked/"),
        owner.get(f"/codelets/{MARKUP}/"),
        owner.send_form("/submit/", source=f"</textarea>{MARKUP}", size=f"`{MARKUP}`"),
    ]
    for page in pages:
        assert "&lt;img src=x" in page.body
        assert "<img src=x" not in page.body
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"kind": "try", "recipe": '[{"technique": "compiler"}]'}, 400),
        ({"kind": "try-top", "count": "0"}, 400),
        ({"kind": "tune", "budget": "many"}, 400),
        ({"kind": "other"}, 400),
        ({"kind": "analyse", "codelet": "unknown"}, 404),
    ],
)
def test_a_request_for_a_senseless_job_queues_none(owner, fields, status):
    before = owner.get("/jobs/").body.count('href="/jobs/')
    assert owner.send_form("/jobs/new/", **{"codelet": "shown"} | fields).status == status
    assert owner.get("/jobs/").body.count('href="/jobs/') == before


def test_a_tag_matches_whole_and_with_its_accents(owner):
    assert owner.get("/", tag="shared").codelets == ["shown"]
    assert owner.get("/", tag="géo").codelets == ["shown"]


def test_the_list_is_searched_filtered_and_paged(cti_with_starters, tmp_path):
    own = [codelet(tmp_path / "own" / f"zz-{number:02}").name for number in range(15)]
    cti_with_starters("import", tmp_path / "own")
    with serving(cti_with_starters, "--no-worker") as server:
        client = server.signed_in()
        first, names = client.get("/"), cti_with_starters.names()
        pages = range(1, math.ceil(len(names) / len(first.codelets)) + 1)
        assert first.codelets[: len(own)] == own
        assert sorted(c for n in pages for c in client.get("/", page=n).codelets) == sorted(names)
        assert 'href="?page=2"' in first.body
        assert client.get("/", page="last").status == 200
        assert client.get("/", mine=1).codelets == own
        assert client.get("/", q="heated plate").codelets == ["heat-plate"]
        kernels = client.get("/", language="opencl", tag="stencil").codelets
        assert kernels
        assert all(name.endswith("-opencl") for name in kernels)
        assert "No codelet matches" in client.get("/", q="plate", language="cuda").text
        for name in ("heat-plate", "lens-blur-opencl", "matched-filter-cuda"):
            assert server.stranger().get(f"/codelets/{name}/").status == 200
