"""Real Chromium on a report, which may neither log an error nor reach for the network."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.project import outside
from support.timing import MS

_PATIENCE = 30_000 * MS * 1000  # Playwright counts in milliseconds.
expect.set_options(timeout=_PATIENCE)


@contextmanager
def opened(file, fragment="", **options):
    """Make runs before this block: Playwright keeps an event loop running inside it."""
    executable = outside("GYM_TEST_CHROMIUM")
    errors, requests = [], []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        page = browser.new_page(**{"viewport": {"width": 1440, "height": 900}} | options)
        page.set_default_timeout(_PATIENCE)
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{file.absolute().as_uri()}#{fragment}")
        try:
            yield page
        finally:
            assert errors == []
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []
