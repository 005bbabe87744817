"""Reports as a browser shows them."""

import json
import re

import polars as pl
import pytest

from firstspin.evaluation.intervals import Estimate
from firstspin.evaluation.models.folds import Plan
from firstspin.evaluation.models.results import Results, Row, Section
from firstspin.models.registry import MODELS
from firstspin.simulation import SimulatedCommunity
from firstspin.simulation.streams import SimulatedListening
from tests.support import firstspin

pytestmark = pytest.mark.slow

CITIES = ["all cities", "Los Angeles", "San Francisco", "Rio de Janeiro", "Newcastle upon Tyne"]
CITIES += ["Llanfairpwllgwyngyll" * 4, "Oslo", "New York", "Buenos Aires", "Saint Petersburg"]

# Labels may be slanted, so points along each are looked for in the others' own coordinates.
OVERPRINTED = """svg => {
  const labels = [...svg.querySelectorAll("text")];
  const overprints = (a, b) => {
    const own = a.getBBox(), other = b.getBBox();
    const toOther = b.getScreenCTM().inverse().multiply(a.getScreenCTM());
    return Array.from({ length: 21 }, (_, step) => own.x + (own.width * step) / 20).some((x) => {
      const point = new DOMPoint(x, own.y + own.height / 2).matrixTransform(toOther);
      const [right, down] = [point.x - other.x, point.y - other.y];
      return right > 0 && right < other.width && down > 0 && down < other.height;
    });
  };
  return labels.filter((a) => labels.some((b) => a !== b && overprints(a, b)))
    .map((label) => label.textContent);
}"""


@pytest.fixture
def shown(browser):
    with browser.new_context(offline=True) as context:

        def show(html):
            page = context.new_page()
            page.set_content(html)
            return page

        yield show


def results(conditions, **ndcg):
    """Each model has this NDCG under each condition, and the ranking by recall is the reverse."""

    def around(value):
        return Estimate(value, value - 0.02, value + 0.02)

    rows = {
        name: Row(
            {"ndcg": around(value), "recall": around(1 - value)},
            {"ndcg": around(value - ndcg["popular"])},
        )
        for name, value in ndcg.items()
    }
    sections = [Section(condition, 100, rows) for condition in conditions]
    return Results("Title", "Method.", Plan(list(ndcg)), sections)


def test_a_model_keeps_one_colour_of_its_own_in_every_chart_and_report(shown):
    everyone = {name: 0.05 * place for place, name in enumerate(MODELS)}
    colours = set()
    for scores in (everyone, {"svd": 0.4, "popular": 0.1, "hybrid": 0.2}):
        page = shown(results(["all"], **scores).report("plays.csv").html())
        for entry in page.locator(".legend span").all():
            colours.add((entry.text_content(), entry.locator("i").get_attribute("style")))
    names, styles = zip(*colours, strict=True)
    assert len(colours) == len(set(names)) == len(set(styles)) == len(MODELS)


@pytest.mark.parametrize("cities", [CITIES[:4], CITIES, [*CITIES[:5], *map(str, range(30))]])
def test_the_names_of_cities_do_not_overprint(shown, cities):
    chart = shown(results(cities, popular=0.2, hybrid=0.3).report("plays.csv").html()).locator(
        "svg"
    )
    assert "San Francisco" in chart.first.text_content()
    assert chart.first.evaluate(OVERPRINTED) == []


@pytest.mark.parametrize(
    ("conditions", "hybrid", "finding"),
    [
        (CITIES, 0.3, "for all cities, hybrid reaches 0.300 in NDCG, which is above popular's"),
        (["0 likes", "10 likes"], 0.21, "for 10 likes, hybrid reaches 0.210 in NDCG, which is not"),
        (["all"], 0.15, "for all, hybrid reaches 0.150 in NDCG, which is below popular's 0.200"),
    ],
)
def test_a_report_on_models_opens_with_its_finding(shown, conditions, hybrid, finding):
    report = results(conditions, popular=0.2, random=0.1, hybrid=hybrid).report("<plays>.csv")
    opening = shown(report.html()).locator("h1 + p").text_content()
    assert opening.startswith(f"On <plays>.csv, {finding}")


def test_a_gain_of_three_percent_fills_its_chart(shown, data, tmp_path):
    fans, file = data / "fans", tmp_path / "report.html"
    firstspin(
        "evaluate",
        "picture",
        fans / "playcounts.tsv",
        "--avatars",
        fans / "avatars",
        "--report",
        file,
    )
    page = shown(file.read_text())
    assert re.fullmatch(
        r"On playcounts.tsv, a picture reaches .+ in Precision@20, which is above .+ chart: .+",
        page.locator("h1 + p").text_content(),
    )
    labels = page.get_by_role("img", name="Gain over popular").locator("text").all_text_contents()
    ticks = [float(label[:-1].replace("−", "-")) for label in labels if label.endswith("%")]
    assert -10 <= min(ticks) < 0 < 2 < max(ticks) <= 10


def test_a_replays_report_opens_with_its_finding(shown, tmp_path):
    listening = SimulatedListening(SimulatedCommunity.generate(40))
    days = [listening.day(range(40), 1_700_000_000 + day * 86_400) for day in range(4)]
    pl.concat(days).rename({"time": "listened_at"}).write_csv(tmp_path / "week.csv")
    run = firstspin(
        "evaluate", "replay", "week.csv", "--json", "--report", "report.html", cwd=tmp_path
    )
    found = json.loads(run.stdout)["discovery"]
    opening = shown((tmp_path / "report.html").read_text()).locator("h1 + p").text_content()
    assert opening.startswith("On week.csv, the served lists are ")
    assert opening.endswith(f"discovery ({found['served']:.4f} against {found['popular']:.4f}).")
