import re
import shutil
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.driver import needs_program
from tests.web.client import PATIENCE_SECONDS, WASTEFUL, codelet, serving

pytestmark = needs_program("chromium")

PASSWORD = "tiles of sixty-four"
LONG = "long_" * 19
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
    folder = codelet(tmp_path_factory.mktemp("browser") / LONG, description="x" * 300)
    cti("profile", folder)
    with serving(cti) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def is_fault(message):
    """Chromium logs a page's own 400 or 401 as an error too."""
    return message.type == "error" and not re.search("status of 40[01]", message.text)


@pytest.fixture
def page(browser, server):
    """Signed in. No script may fail, and nothing may be asked of another server."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: is_fault(m) and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(server.url) or faults.append(r.url))
        page.goto(server.link)
        yield page
    assert not faults


def test_a_member_signs_in_submits_tries_a_hint_and_applies_the_patch(page, server, tmp_path):
    member = server.member("ada", "solvers")
    member.send("PUT", "/api/v1/account/password", {"password": PASSWORD})
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Submit a kernel").first.click()
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("banner")).to_contain_text("ada")

    page.get_by_label("Shared with a group").select_option("solvers")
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
        page.get_by_role("link", name="Download the patch").click()
    assert download.value.suggested_filename == "pasted.patch"
    with page.expect_download() as archive:
        page.get_by_role("link", name="Archive").click()
    with zipfile.ZipFile(archive.value.path()) as packed:
        packed.extractall(tmp_path)
    subprocess.run(
        ["patch", "-p1", "-i", download.value.path()], cwd=tmp_path / "pasted", check=True
    )
    assert "PASSES = [1, 40]" in (tmp_path / "pasted" / "codelet.toml").read_text()

    page.locator("[name=trial]").first.focus()
    for key in ("Space", "j", "Space", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Two trials")


def test_a_point_on_the_map_leads_to_its_codelet(page):
    page.get_by_role("link", name="Clusters").click()
    page.locator('svg a[href^="/codelets/long_"] circle').click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("long_long_")


def test_the_keyboard_alone_searches_and_opens_a_codelet(page):
    page.keyboard.press("/")
    page.keyboard.type("long\n")
    page.wait_for_url(re.compile("q=long"))
    page.keyboard.type("j\n")
    page.wait_for_url(re.compile(LONG))
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Go to the workers")
    page.keyboard.press("Escape")
    page.keyboard.type("gw")
    page.wait_for_url(re.compile("workers"))
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_page_about_the_api_calls_it(page):
    page.get_by_role("link", name="The API").click()
    route = page.locator(".opblock-get", has=page.locator('[data-path="/api/v1/codelets"]'))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_contain_text(LONG)


def test_no_page_is_wider_than_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    plain = (f"{name}/" for name in ("clusters", "submit", "jobs", "workers", "account", "sign-in"))
    its = (f"{kind}/{LONG}/" for kind in ("codelets", "revisions", "settings", "delete"))
    for path in ("", *plain, *its, f"compare/codelets/?a={LONG}&b={LONG}"):
        page.goto(f"{server.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        for menu in page.locator(".top nav, .tabs").all():
            assert len({link.bounding_box()["y"] for link in menu.locator("a").all()}) == 1, path
