import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.driver import needs_program
from tests.web.client import PATIENCE_SECONDS, WASTEFUL, codelet, serving

pytestmark = needs_program("chromium")

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def server(new_cti, tmp_path_factory):
    cti = new_cti()
    folder = codelet(tmp_path_factory.mktemp("browser") / ("long_" * 19), description="x" * 300)
    cti("profile", folder)
    with serving(cti) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, server):
    """Signed in. No script may fail, and nothing may be asked of another server."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        page.goto(server.link)
        yield page
    assert not faults


def test_a_person_pastes_a_kernel_tries_a_hint_and_downloads_the_patch(page):
    page.get_by_role("link", name="Submit a kernel").click()
    page.get_by_label("Source").fill(WASTEFUL)
    page.get_by_label("Name").fill("pasted")
    page.get_by_text("What CTI cannot infer").click()
    page.get_by_label("Parameters").fill("PASSES=40,1")
    page.get_by_role("button", name="Submit and run").click()
    expect(page.get_by_role("alert")).to_contain_text("n=NUMBER under “Sizes”")
    page.get_by_label("Sizes").fill("n=5000")
    page.get_by_role("button", name="Submit and run").click()

    onwards = page.get_by_role("link", name="See its hints")
    onwards.wait_for()
    expect(page.get_by_label("Log")).to_contain_text("Baseline")
    onwards.click()
    hint = page.locator(".hint", has=page.get_by_text("Set PASSES=1", exact=True))
    expect(hint).to_contain_text("not tried")
    page.locator(".more").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    hint.get_by_role("button", name="Try").click()
    page.get_by_role("link", name="See the result").click()
    expect(hint).to_contain_text(re.compile(r"×\s+measured.*bit-identical", re.DOTALL))

    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "pasted.patch"
    assert "+PASSES = [1, 40]" in download.value.path().read_text()


def test_a_point_on_the_map_leads_to_its_codelet(page):
    page.get_by_role("link", name="Clusters").click()
    page.locator('svg a[href^="/codelets/long_"] circle').click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("long_long_")


def test_the_keyboard_alone_searches_and_opens_a_codelet(page):
    page.keyboard.press("/")
    page.keyboard.type("long\n")
    page.wait_for_url(re.compile("q=long"))
    link = page.get_by_role("link", name="long_long_")
    for _ in range(20):
        if not link.evaluate("link => link === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("long_long_")


def test_no_page_is_wider_than_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("", f"codelets/{'long_' * 19}/", "clusters/", "submit/", "jobs/", "sign-in/"):
        page.goto(f"{server.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
