"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import require
from tests.support.system import KEY, READ_KEY

PATIENCE_MS = 60_000
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@contextmanager
def chromium():
    executable = shutil.which("chromium")
    require(executable, "chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def tab(browser, system, **options):
    """A fresh tab, which fails the test on a script error, a policy breach or a leak."""
    with browser.new_context(base_url=system.url, reduced_motion="reduce", **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        errors, messages, addresses = [], [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: messages.append(message.text))
        page.on("request", lambda request: addresses.append(request.url.partition("#")[0]))
        yield page
    assert not errors
    assert not [text for text in messages if "Content Security Policy" in text]
    for address in addresses:
        assert address.removeprefix("blob:").startswith(f"{system.url}/")
        assert KEY not in address
        assert READ_KEY not in address
