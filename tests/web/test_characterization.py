"""A submission's verdict and exhibits, from its confined job to its page."""

import pytest

from tests.web.client import codelet, serving

CHAINED = """
void kernel(int n, const double *x, double *y)
{
    double carried = 1;
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < n; i++)
            y[i] = carried = carried * 0.5 + x[i];
}
"""


@pytest.fixture(scope="module")
def server(new_cti):
    cti = new_cti()
    cti.environment["CTI_SKIP_PROFILERS"] = ""
    with serving(cti) as started:
        yield started


def test_the_page_says_what_limits_it_and_shows_the_loop_before_and_after(server, tmp_path):
    ada, route = server.member("ada"), "/api/v1/codelets/chained"
    tuning = {"parameters": {"PASSES": [300, 60]}}
    job = ada.finished(ada.submit(codelet(tmp_path / "chained", CHAINED, tuning=tuning)))
    found = {one["profiler"]: one for one in ada.get(f"{route}/profiles").json["items"]}
    assert found["verdict"]["bound"] == "dependence"
    page = ada.get("/codelets/chained/")
    assert found["verdict"]["verdict"] in job["log"]
    for words in ("Dependence", "Headroom to the roof: baseline", "The hot loop", "not vectorized"):
        assert words in page.text
    assert "$ gcc" in ada.get(f"{route}/report", profile="vectorization").body

    assert "confirmed gain is" in ada.finished(*ada.queue("tune", "chained"))["outcome"]
    page = ada.get("/codelets/chained/")
    assert page.body.count('class="listing assembly"') == 2
    assert "best recipe" in page.text.partition("Headroom to the roof")[2][:60]

    (notes := tmp_path / "notes.txt").write_text("<b>Elapsed</b>: a while")
    attached = ada.post(f"{route}/profiles", upload=notes, profiler="vtune").json
    assert ada.get(f"{route}/report", profile=attached["id"]).body == notes.read_text()
