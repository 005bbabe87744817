"""`evaluate replay` and `replay --speed`, held to each other and to a plain calculation."""

import csv
import json
import time
from collections import Counter, defaultdict
from datetime import datetime
from statistics import fmean

import polars as pl
import pytest

from firstspin.simulation import SimulatedCommunity
from firstspin.simulation.streams import SimulatedListening
from tests.support import firstspin
from tests.support.system import eventually, up

pytestmark = pytest.mark.slow

DAY, START, DAYS, USERS = 86_400, 1_700_006_400, 8, 240
SHORT = {"FIRSTSPIN_PRECISION_WINDOW": 3 * DAY}
SIGNALS = ("precision", "discovery")
# The live trainer also refits when it likes, and refreshes neighborhoods by the wall clock.
LIVE_TOLERANCE = 0.05


class Evaluation:
    def __init__(self, log, folder, *arguments, env=None):
        self.log, self.folder = log, folder
        outputs = ["--lists", folder / "lists.jsonl", "--csv", folder / "users.csv"]
        run = firstspin("evaluate", "replay", log, "--json", *outputs, *arguments, env=env)
        self.stdout, self.stderr, self.result = run.stdout, run.stderr, json.loads(run.stdout)
        self.lists = list(map(json.loads, (folder / "lists.jsonl").read_text().splitlines()))

    def lists_before(self, moment):
        return {(each["user"], each["at"]): each for each in self.lists if each["at"] < moment}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A simulated radio that people join day by day, with their avatars."""
    folder = tmp_path_factory.mktemp("simulated")
    community = SimulatedCommunity.generate(USERS)
    community.write(folder)
    listening = SimulatedListening(community)
    days = [
        listening.day(range(day % 2, USERS * (day + 1) // DAYS, 2), START + day * DAY)
        for day in range(DAYS)
    ]
    log = pl.concat(days).select("user", "artist", listened_at=pl.col("time").cast(int))
    log = log.with_columns(pl.col("user").replace("sim-00000", "=1+1"))
    log.write_csv(folder / "log.csv")
    arguments = ("--avatars", folder / "avatars", "--report", folder / "report.html")
    return Evaluation(folder / "log.csv", folder, *arguments, env=SHORT)


@pytest.fixture(scope="module")
def year(data, tmp_path_factory):
    return Evaluation(data / "logs/year.tsv", tmp_path_factory.mktemp("year"))


def read_listens(log):
    def seconds(text):
        return int(text) if text.isdigit() else datetime.fromisoformat(text).timestamp()

    with log.open() as file:
        rows = csv.DictReader(file, delimiter="\t" if log.suffix == ".tsv" else ",")
        return sorted({(seconds(row["listened_at"]), row["user"], row["artist"]) for row in rows})


def plain_figures(evaluation, signal):
    """Each kind of list's mean precision, straight from the log and the lists."""
    listens, times = read_listens(evaluation.log), defaultdict(list)
    for at, user, artist in listens:
        times[user, artist].append(at)
    nth, window = 5 * (signal == "precision"), evaluation.result[signal]["window_days"] * DAY
    end = listens[-1 - len(listens) // 10_000][0]
    closed = [each for each in evaluation.lists if each["at"] + window <= end]

    def precision(given, kind):
        moments = [at for name in given[kind] for at in times[given["user"], name][nth : nth + 1]]
        hits = sum(given["at"] <= at < given["at"] + window for at in moments)
        return hits / max(len(given[kind]), len(given["popular"]))

    kinds = ("served", "popular", "own_plays")
    return {"lists": len(closed)} | {k: fmean(precision(each, k) for each in closed) for k in kinds}


@pytest.mark.parametrize("name", ["simulated", "year"])
def test_the_figures_are_those_of_a_plain_calculation(name, request):
    evaluation = request.getfixturevalue(name)
    for signal in SIGNALS:
        plain = plain_figures(evaluation, signal)
        assert {key: evaluation.result[signal][key] for key in plain} == pytest.approx(plain)


@pytest.mark.parametrize("name", ["simulated", "year"])
def test_the_live_monitor_agrees(name, request, tmp_path):
    evaluation = request.getfixturevalue(name)
    avatars = ["--avatars", evaluation.folder / "avatars"] if name == "simulated" else []
    with up(tmp_path / "data", **SHORT if avatars else {}) as system:
        system.command("replay", evaluation.log, "--speed", "inf", *avatars)

        def all_scored():
            quality = system.get("/v1/quality")
            live = {signal: quality[signal]["overall"] for signal in SIGNALS}
            return all(live[s]["lists"] == evaluation.result[s]["lists"] for s in SIGNALS) and live

        for signal, live in eventually(all_scored).items():
            offline = evaluation.result[signal]
            assert live["popular"] == pytest.approx(offline["popular"])
            assert live["served"] == pytest.approx(offline["served"], rel=LIVE_TOLERANCE)


def test_the_chart_is_that_of_the_moment_without_the_users_likes(year):
    given = {(each["at"], each["user"]): each["popular"] for each in year.lists}
    plays, fans, liked, right = Counter(), Counter(), defaultdict(set), []
    for at, user, artist in read_listens(year.log):
        if chart := given.pop((at, user), None):
            assert not liked[user].intersection(chart)
            best = sorted((n for name, n in fans.items() if name not in liked[user]), reverse=True)
            right += [fans[name] >= best[len(chart) - 1] for name in chart]
        plays[user, artist] += 1
        if plays[user, artist] == 6:
            fans[artist] += 1
            liked[user].add(artist)
    assert not given
    assert fmean(right) > 0.98  # a list may not know the latest 1% of other people's listens


def test_the_hybrid_beats_the_chart_and_not_by_echoing_the_user(year):
    precision, discovery = year.result["precision"], year.result["discovery"]
    assert year.result["fits"] > 10
    assert precision["intervals"]["difference"][0] > 0
    assert discovery["intervals"]["difference"][0] > 0
    assert precision["never_played"]["served"] > 5 * precision["never_played"]["own_plays"]
    assert "No avatars were evaluated" in year.stderr


def test_changing_the_log_after_a_moment_changes_no_list_before_it(simulated, tmp_path):
    moment, log = START + 5 * DAY + 20_000, pl.read_csv(simulated.log)
    after = log.filter(pl.col("listened_at") >= moment).sample(fraction=0.7, seed=0)
    after = after.with_columns(pl.col("user").shuffle(1), pl.col("artist").shuffle(2))
    pl.concat([after, log.filter(pl.col("listened_at") < moment)]).write_csv(tmp_path / "log.csv")
    avatars = ("--avatars", simulated.folder / "avatars")
    changed = Evaluation(tmp_path / "log.csv", tmp_path, *avatars, env=SHORT)
    before = simulated.lists_before(moment)
    assert {each["source"] for each in before.values()} >= {"picture", "hybrid"}
    assert changed.lists_before(moment) == before
    assert changed.result["precision"] != simulated.result["precision"]


def test_the_same_listens_newest_first_give_the_same_bytes(simulated, tmp_path):
    pl.read_csv(simulated.log).reverse().write_csv(tmp_path / "log.csv")
    arguments = ("--avatars", simulated.folder / "avatars", "--report", tmp_path / "report.html")
    again = Evaluation(tmp_path / "log.csv", tmp_path, *arguments, env=SHORT)
    assert again.stdout == simulated.stdout
    for name in ("report.html", "users.csv"):
        assert (tmp_path / name).read_bytes() == (simulated.folder / name).read_bytes()


def test_the_report_and_the_csv_hold_the_figures_and_their_caveats(simulated):
    report = (simulated.folder / "report.html").read_text()
    assert report.count("<svg") == 3
    assert f"{simulated.result['precision']['served']:.4f}" in report
    assert "assumed to date from sign-up" in report
    assert "assumed to date from sign-up" in simulated.stderr
    users = pl.read_csv(simulated.folder / "users.csv")
    assert "'=1+1" in users["user"]
    mean = (users["precision_served"] * users["precision_lists"]).sum() / users[
        "precision_lists"
    ].sum()
    assert mean == pytest.approx(simulated.result["precision"]["served"], abs=1e-6)


def test_a_span_and_a_sample_are_a_part_of_the_whole(simulated, tmp_path):
    since, until = START + 3 * DAY, START + 6 * DAY
    arguments = ["--from", "2023-11-18", "--until", until, "--sample-users", 60, "--seed", 3]
    part = Evaluation(
        simulated.log, tmp_path, "--avatars", simulated.folder / "avatars", *arguments
    )
    users = {each["user"] for each in part.lists}
    assert 20 < len(users) <= 60
    assert [(each["user"], each["at"], each["popular"]) for each in part.lists] == [
        (each["user"], each["at"], each["popular"])
        for user in dict.fromkeys(each["user"] for each in part.lists)
        for each in simulated.lists
        if each["user"] == user and since <= each["at"] < until
    ]
    assert part.result["precision"]["window_days"] == 1
    assert "No precision window of 30 days could close" in part.stderr


def test_a_log_in_which_no_window_closes_has_no_figure(tmp_path):
    (tmp_path / "log.csv").write_text(f"user,artist,listened_at\nann,Air,{START}\n")
    evaluation = Evaluation(tmp_path / "log.csv", tmp_path, "--report", tmp_path / "report.html")
    assert evaluation.result["precision"]["served"] is None
    assert evaluation.result["precision"]["lists"] == 0


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("playcounts.tsv", [], "have a time"),
        ("log.csv", ["--from", "soon"], "In --from"),
        ("log.csv", ["--until", "2001-01-01"], "no listens between"),
        ("log.csv", ["--window", "0"], "--window"),
        ("log.csv", ["--csv", "log.csv"], "would overwrite"),
    ],
)
def test_bad_input_names_its_cause(simulated, name, arguments, cause):
    run = firstspin("evaluate", "replay", name, *arguments, cwd=simulated.folder, check=False)
    assert run.returncode == 1
    assert cause in run.stderr


def test_a_paced_replay_takes_the_logs_time_and_loses_no_row(system, tmp_path):
    rows = [f"ann,Air,{START + 60 * n}" for n in range(6)] + [f"bob,Air,{START + 60 * 7}"]
    rows += ["cy,Air,1000000000", "bob,Low,", f"bob,Low,{START + 2 * DAY}"]
    (tmp_path / "log.csv").write_text("\n".join(["user,artist,listened_at", *rows]))
    started = time.monotonic()
    system.command("replay", tmp_path / "log.csv", "--speed", 8 * DAY)
    assert time.monotonic() - started > 4  # 30 days for the long silence, and 2 more
    assert system.profile("bob")["playcounts"] == {"Air": 1, "Low": 2}
    discovery = eventually(lambda: (q := system.get("/v1/quality")["discovery"])["lists"] and q)
    assert (discovery["lists"], discovery["served"]) == (1, 1)  # bob's list held Air
