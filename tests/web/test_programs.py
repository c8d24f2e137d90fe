from tests.extraction.folders import copy_of, run_in
from tests.web.client import serving


def test_a_programs_page_shows_its_hot_spots_and_patch_to_its_owner_alone(new_cti, tmp_path):
    cti, patch = new_cti(), tmp_path / "faster.patch"
    build, options = "gcc -O2 main.c -o app # <b>", ("--try", "1", "--output", patch)
    report = run_in(copy_of("overlap", tmp_path), cti, "optimize", build, "./app", options=options)
    with serving(cti) as server:
        owner = server.signed_in()
        assert 'href="/programs/1/"' in owner.get("/programs/").body
        page = owner.get("/programs/1/")
        for words in (build, "app-multiply", f"{report['coverage']:.0%}", "flags alone gives"):
            assert words in page.text
        assert "<b>" not in page.body
        assert owner.get("/programs/1.patch").body == patch.read_text()
        assert 'href="/programs/1/"' in owner.get("/codelets/app-multiply/").body
        for path in ("/programs/1/", "/programs/1.patch"):
            assert server.member(f"ada{len(path)}").get(path).status == 404
            assert server.stranger().get(path).status == 401
