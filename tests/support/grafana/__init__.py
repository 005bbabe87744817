"""Grafana's own npm packages, to check the dashboards' JSON and to draw it in Chromium."""

import hashlib
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.support.prometheus import run

HERE = Path(__file__).parent
BUNDLE = ["draw.jsx", "--bundle", "--jsx=automatic", "--loader:.ttf=empty", "--outfile=bundle.js"]


def installed(cache):
    """A folder with the packages and the page that draws. Installing is slow, so it is kept."""
    lock = hashlib.sha256((HERE / "package-lock.json").read_bytes()).hexdigest()[:12]
    folder = cache.mkdir(f"grafana-{lock}")
    for name in ("package.json", "package-lock.json", "draw.jsx", "index.html"):
        shutil.copy(HERE / name, folder)
    if not (folder / "bundle.js").exists():
        run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
    run("npm", "exec", "--offline", "--", "esbuild", *BUNDLE, cwd=folder)
    return folder


@contextmanager
def drawn(browser, folder, dashboard, answers, start, end, width=1280):
    """A page with the dashboard on it. It can reach no host, and a script error fails the test."""
    viewport = {"width": width, "height": 800}
    with browser.new_context(offline=True, viewport=viewport, locale="en-US") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((folder / "index.html").as_uri())
        arguments = {"dashboard": dashboard, "answers": answers, "start": start, "end": end}
        page.evaluate("arguments_ => draw(arguments_)", arguments)
        graphs = [
            panel["title"]
            for panel in dashboard["panels"]
            if panel["type"] == "timeseries" and any(answers[t["expr"]] for t in panel["targets"])
        ]
        assert not errors
        page.wait_for_function("titles => titles.every(title => title in plots)", arg=graphs)
        yield page
    assert not errors
