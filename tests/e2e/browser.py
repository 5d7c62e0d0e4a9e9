"""Chromium, and what tests of the dashboard do with it. conftest.py shares the fixtures."""

import shutil

import pytest
from harness.processes import TIMEOUT
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
CLIPPED = "all => all.filter(row => row.scrollWidth > row.clientWidth).map(row => row.innerText)"
# The browser may reach nothing but loopback, whatever it would like to look up by itself.
FLAGS = [
    "--no-proxy-server",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or pytest.fail("needs chromium: scripts/install-deps test")
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """Fails the test on an uncaught error, or a breach of the Content-Security-Policy."""
    page = chromium.new_page()
    page.set_default_timeout(TIMEOUT * 1000)
    complaints = []

    def on_console(message):
        # Refusals and outages are logged too, and tests cause those on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            complaints.append(message.text)

    page.on("console", on_console)
    page.on("pageerror", lambda error: complaints.append(error.stack))
    yield page
    page.close()
    assert not complaints


def visit(page, api, path="/"):
    """Signs in as the API's caller, and opens a page."""
    page.goto(f"{api.url}/#token={api.token}")
    page.wait_for_url(f"{api.url}/#/")
    page.goto(f"{api.url}/#{path}")


@pytest.fixture
def user(shared_cluster, request):
    """An owner who sees only this test's jobs."""
    api = shared_cluster.api.as_role(owner=request.node.originalname[5:35])
    yield api
    for job in api.jobs(state="queued,preparing,running"):
        api.cancel(job)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def log_lines(page):
    return page.locator(".log .lines > div")


def column(page, number):
    return page.locator(f"tbody td:nth-child({number}) a")


def state(page):
    return page.locator("h1 .badge")


def wait_for_file(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"
