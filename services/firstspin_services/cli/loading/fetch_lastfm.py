"""`firstspin fetch-lastfm`: collect listeners' avatars and listening from the Last.fm API."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from firstspin.errors import InputError, UnavailableError
from firstspin_services.cli.output import JsonFlag, print_json, print_table, progress

commands = typer.Typer()
KEY_VARIABLE = "FIRSTSPIN_LASTFM_API_KEY"


@commands.command("fetch-lastfm")
def fetch_lastfm(
    folder: Annotated[Path, typer.Argument(help="Where to write. Name it again to resume.")],
    users: Annotated[Path | None, typer.Option(help="A user,group file of whom to fetch.")] = None,
    seed: Annotated[
        list[str] | None, typer.Option(help="A user whose friends to crawl. Repeatable.")
    ] = None,
    max_users: Annotated[int, typer.Option(min=1, help="Where the crawl stops.")] = 100,
    totals_only: Annotated[
        bool, typer.Option("--totals-only", help="Plays per artist, not every listen: far faster.")
    ] = False,
    rate: Annotated[
        float,
        typer.Option(
            min=0.01, help="Requests a second. Last.fm may suspend a key that makes several."
        ),
    ] = 1,
    api_url: Annotated[str | None, typer.Option(help="Another server with the same API.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Collect avatars and listening from Last.fm, with the key in FIRSTSPIN_LASTFM_API_KEY.

    Last.fm's API terms allow only non-commercial use, and no use of images, which takes in avatars.
    For either, first get its permission: partners@last.fm.
    """
    from firstspin.clients.lastfm import API_URL, Lastfm
    from firstspin.clients.lastfm_folder import LastfmFolder
    from firstspin.readers import read_groups

    if not (key := os.environ.get(KEY_VARIABLE, "").strip()):
        raise InputError(f"Set {KEY_VARIABLE} to your Last.fm API key.")
    with Lastfm(key, API_URL if api_url is None else api_url, rate) as lastfm:
        collection = LastfmFolder(folder, lastfm, totals_only)
        named = dict.fromkeys(seed or ()) | (read_groups(users) if users else {})
        if not named and not collection.users:
            raise InputError("Say whom to fetch, with --users FILE or --seed USER.")
        collection.add(named)
        outcomes = {}
        try:
            if seed:
                collection.crawl(max_users)
            with progress("users", len(collection.users)) as advance:
                for user, outcome in collection.fetch():
                    outcomes[user] = outcome
                    advance(1)
        finally:
            collection.write_groups()

    statuses = Counter(outcome.status for outcome in outcomes.values())
    avatars = Counter(outcome.avatar for outcome in outcomes.values() if outcome.avatar)
    kind, rows = "totals" if totals_only else "listens", sum(o.rows for o in outcomes.values())
    if as_json:
        left_out = {user: o.status for user, o in outcomes.items() if o.status != "fetched"}
        print_json({"users": statuses, "avatars": avatars, kind: rows, "left_out": left_out})
    else:
        counts = [(f"users {status}", count) for status, count in statuses.items()]
        counts += [(f"avatars {state}", count) for state, count in avatars.items()]
        print_table([str(folder), "count"], [*counts, (kind, f"{rows:,}")])
    for user, outcome in outcomes.items():
        if outcome.status == "failed":
            raise UnavailableError(
                f"Last.fm kept failing for {user} ({outcome.cause}): run this again to resume."
            )
