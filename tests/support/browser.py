"""The Chromium and the Firefox on PATH. Neither can reach another host."""

import shutil
import socket
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import require
from tests.support.ports import free_port
from tests.support.system import KEY, READ_KEY

PATIENCE_MS = 60_000
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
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
def firefox(folder):
    """Playwright cannot drive a stock Firefox, so this is a session of Mozilla's own Marionette.

    All but loopback goes to a proxy that takes no connection.
    """
    from marionette_driver.marionette import Marionette

    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    require(executable, "firefox-esr is not on PATH")
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        prefs = {"network.proxy.type": 1, "network.proxy.failover_direct": False}
        for scheme in ("http", "ssl"):
            prefs[f"network.proxy.{scheme}"] = "127.0.0.1"
            prefs[f"network.proxy.{scheme}_port"] = nobody.getsockname()[1]
        session = Marionette(
            port=free_port(),
            bin=executable,
            app="fxdesktop",
            headless=True,
            prefs=prefs,
            workspace=str(folder),
            gecko_log=str(folder / "firefox.log"),
            startup_timeout=300,
        )
        try:
            session.start_session()
            session.timeout.implicit = PATIENCE_MS / 1000
            yield session
        finally:
            session.cleanup()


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
