"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

from firstspin.simulation import SimulatedCommunity
from firstspin.simulation.streams import SimulatedListening
from tests.support import ROOT, environment, firstspin, released, require, settings_docs

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These install, run until stopped, or need a second system. Other tests run them.
ONLY_PARSED = re.compile(
    r"^(make|docker|pip|cp |\w+=)|dinov2|siglip"
    r"|firstspin (up|upgrade|demo|run|topics|import|fetch-lastfm)\b",
    re.M,
)


def blocks(text):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, exports):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    community = SimulatedCommunity.generate(listeners=120)
    community.write(folder)
    (folder / "avatar.jpg").write_bytes(community.newcomer("soul"))
    with (folder / "playcounts.tsv").open("a") as file:
        file.write("sim-00000\tRadiohead\t9\n")
    listening = SimulatedListening(community)
    days = [listening.day(range(20), start=86_400 * (19_000 + day)) for day in range(3)]
    pl.concat(days).write_csv(folder / "listens.tsv", separator="\t")
    with zipfile.ZipFile(folder / "my_spotify_data.zip", "w") as archive:
        archive.write(exports / "spotify-history.json", "StreamingHistory_music_0.json")
    return folder


def run_examples(text, folder, embedded):
    require(shutil.which("curl"), "curl is not installed")
    script = ["set -e"]
    for language, code in blocks(text):
        if language == "python":
            script.append(shlex.join([sys.executable, "-c", code]))
        elif not ONLY_PARSED.search(code):
            script.append(code)
        else:
            for arguments in re.findall(r"^firstspin (.*)", code, re.M):
                firstspin(*shlex.split(arguments, comments=True), "--help")
    env = environment(**embedded.env, no_proxy="127.0.0.1")
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    result = subprocess.run(
        ["bash", "-c", "\n".join(script)], cwd=folder, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-500:] + result.stderr[-2000:]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p.read_text())], ids=lambda p: p.name)
def test_examples_run(page, folder, embedded):
    run_examples(page.read_text(), folder, embedded)


def test_the_released_manuals_examples_still_run(folder, embedded):
    """Those that today's manual does not have as they were."""
    current = {block for page in PAGES for block in blocks(page.read_text())}
    changed = [text for text in released.manual() if not current.issuperset(blocks(text))]
    assert changed
    for text in changed:
        run_examples(text, folder, embedded)


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    for page in PAGES:
        prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_every_route_is_in_the_manual(embedded):
    page = (ROOT / "docs/api.md").read_text()
    assert [path for path in embedded.get("/openapi.json")["paths"] if f"{path}`" not in page] == []


def test_the_settings_page_is_current():
    written = settings_docs.PAGE.read_text()
    assert written == settings_docs.generated(), "run `python -m tests.support.settings_docs`"
