"""Loads a simulated community, and shows what newcomers get."""

import time
from pathlib import Path

from firstspin.clients import backfill
from firstspin.clients.gateway import Client
from firstspin.pictures import picture_files
from firstspin.readers import read
from firstspin.simulation import SimulatedCommunity, simulated_sessions
from firstspin.simulation.scenes import GROUPS
from firstspin_services.cli.output import note, print_table, progress

SHOWN = 8
ARTISTS_A_SHOW = 10
LISTENERS_WITH_SESSIONS, DAYS_OF_SESSIONS = 200, 7


def load_community(client: Client, listeners: int, folder: Path) -> SimulatedCommunity:
    community, started = SimulatedCommunity.generate(listeners), time.time()
    community.write(folder)
    with progress("Simulated listening", len(community.totals)) as advance:
        backfill.send_history(client, read(folder / "playcounts.tsv"), advance)
    sessions = simulated_sessions(community, LISTENERS_WITH_SESSIONS, DAYS_OF_SESSIONS, started)
    sessions.write_csv(folder / "sessions.csv")
    with progress("Simulated plays and skips", len(sessions)) as advance:
        backfill.send_history(client, read(folder / "sessions.csv"), advance)
    with progress("Simulated pictures", listeners) as advance:
        backfill.Sender(client).send_avatars(picture_files(folder / "avatars"), advance)

    catalog = community.catalog.join(
        community.tracks.group_by("artist").agg("track"), on="artist", maintain_order="left"
    )
    entries = []
    for number, (artist, city, tags, tracks) in enumerate(catalog.iter_rows()):
        show = {"time": time.time() + 86_400 * (1 + number % 60), "venue": "The Simulated Hall"}
        shows = [] if number % ARTISTS_A_SHOW else [show]
        entries.append(
            {
                "artist": artist,
                "city": city,
                "tags": tags.split("|"),
                "tracks": tracks,
                "shows": shows,
            }
        )
    backfill.send_in_parts(client, "POST", "/v1/catalog", entries)
    cities = sorted(set(community.catalog["city"]))
    details = [
        {"user": user, "group": group, "city": cities[number % len(cities)]}
        for number, (user, group) in enumerate(community.groups.iter_rows())
    ]
    backfill.send_in_parts(client, "PATCH", "/v1/users", details)
    note("Training.")
    client.call("POST", "/v1/models")
    return community


def show_cold_starts(client: Client, community: SimulatedCommunity) -> None:
    print(
        f"\nA simulated community of {len(community.groups):,}. Three newcomers upload a picture.\n"
    )
    chart = client.call("GET", "/v1/users/nobody/recommendations")["items"]
    on_chart = {item["artist"] for item in chart}
    for group in GROUPS:
        path, picture = f"/v1/users/new-{group}-fan", community.newcomer(group)
        started = time.perf_counter()
        items = client.apply("PUT", f"{path}/avatar", content=picture).json()["items"]
        milliseconds = 1000 * (time.perf_counter() - started)
        guess = client.call("GET", path)["guessed_group"]
        rows = [
            (
                rank,
                own["artist"] + ("" if own["artist"] in on_chart else " *"),
                own["reason"],
                usual["artist"],
            )
            for rank, own, usual in zip(range(1, SHOWN + 1), items, chart, strict=False)
        ]
        title = f"A {group} fan: guessed {guess}, list in {milliseconds:.0f} ms"
        print_table(["#", "From the picture", "Why", "The chart"], rows, title)
        print()
    print(f"* is not in the chart's Top-{len(chart)}. All of this is simulated.\n", flush=True)


def show_next_tracks(client: Client, community: SimulatedCommunity) -> None:
    user = community.groups["user"][0]
    items = client.call("GET", f"/v1/users/{user}/tracks?n={SHOWN}")["items"]
    rows = [(item["artist"], item["track"], item["reason"]) for item in items]
    print_table(
        ["Artist", "Track", "Why"], rows, f"Next for {user}, after a week of plays and skips"
    )
    print(flush=True)
