import pytest

from tests import toy
from tests.web.client import serving

SLOW = toy.SLOW % "/* first: passes = 50; // <i> */ /* second: passes = 60; */ /* threaded: ; */"
QUICK = SLOW.replace("100;", "1; // <script>alert(1)</script>")
NOTE = "One <b>pass</b> is enough."


@pytest.fixture(scope="module")
def server(new_cti, tmp_path_factory):
    place = tmp_path_factory.mktemp("variants")
    cti = toy.install(new_cti())
    cti("import", toy.codelet(place / "secret", SLOW))
    cti("import", toy.codelet(place / "twin", SLOW, n=7000), "--public")
    cti("profile", "twin")
    with serving(cti) as started:
        yield started


def test_a_pasted_variant_reaches_those_who_may_see_its_codelet(server):
    owner = server.signed_in()
    assert "Add a variant" in owner.get("/codelets/secret/").text
    answer = owner.send_form("/variants/secret/", source=QUICK.replace("\n", "\r\n"), note=NOTE)
    assert "A confirmed gain" in owner.finished(int(answer.url.split("/")[-2]))["outcome"]

    for name in ("secret", "twin"):
        page = owner.get(f"/codelets/{name}/")
        assert NOTE in page.text
        assert "alert(1)" in page.text
        assert "<b>" not in page.body + answer.body
        assert "<script>" not in page.body
    assert "CTI cannot apply it" in page.text
    for other in (server.stranger(), server.member("ada")):
        for path in ("/codelets/twin/", "/api/v1/codelets/twin/hints"):
            assert not any(
                word in other.get(path).body for word in ("secret", "enough", "alert(1)")
            )


def test_a_refused_variant_comes_back_with_the_reason(server, tmp_path):
    (file := tmp_path / "same.c").write_text(SLOW)
    owner = server.signed_in()
    answer = owner.send_form("/variants/twin/", upload=file, note="Kept words")
    assert answer.status == 400
    assert "same as kernel.c" in answer.text
    assert "Kept words" in answer.body
    assert "Say what you changed" in owner.send_form("/variants/twin/", source=QUICK).text


def test_only_a_codelets_owner_adds_variants(server):
    stranger, member = server.stranger(), server.member("bob")
    for client, status in ((stranger, 401), (member, 403)):
        assert "Add a variant" not in client.get("/codelets/twin/").text
        assert client.send_form("/variants/twin/", source=QUICK, note=NOTE).status == status
    assert member.send_form("/variants/secret/", source=QUICK, note=NOTE).status == 404


def test_each_hint_shows_its_diff_and_its_checks(server):
    page = server.stranger().get("/codelets/twin/")
    assert page.body.count('<details class="change" open>') == 1
    assert page.body.count('<details class="change">') == 1
    assert "passes = 50; // <i>" in page.text
    assert "Threaded" not in page.text

    owner = server.signed_in()
    owner.finished(owner.start_job("try-top", codelet="twin", count=3, threads=1))
    page = owner.get("/codelets/twin/", threads=1)
    assert page.text.count("Checked on: the codelet's data; a second call") == 3
    assert 'id="patch"' in page.body
    assert page.body.count('<details class="change" open>') == page.text.count("The change there")
