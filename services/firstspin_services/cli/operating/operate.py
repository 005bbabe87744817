"""Commands that ask a running system."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from firstspin.errors import InputError
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table

commands = typer.Typer()


def call(method: str, path: str, **request: Any) -> Any:
    from firstspin.clients.gateway import Client

    with Client.from_environment() as client:
        return client.call(method, path, **request)


def utc_text(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"


@commands.command()
def recommend(
    user: Annotated[str | None, typer.Argument()] = None,
    avatar: Annotated[
        Path | None, typer.Option(help="A picture to try; nothing is stored.", metavar="FILE")
    ] = None,
    n: Annotated[int, typer.Option("-n", "--n", help="How many artists.")] = 20,
    model: Annotated[str | None, typer.Option(help="hybrid, picture-neighbors or popular.")] = None,
    city: Annotated[str | None, typer.Option(help="Only this city's artists.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the list for a user, or for a picture."""
    from firstspin.clients.gateway import segment

    options = {"n": n, "model": model, "city": city}
    params = {name: value for name, value in options.items() if value is not None}
    if user and not avatar:
        result = call("GET", f"/v1/users/{segment(user)}/recommendations", params=params)
    elif avatar and not (user or city):
        picture = avatar.read_bytes()
        result = call("POST", "/v1/recommendations/preview", params=params, content=picture)
    else:
        raise InputError("Give either a user, or --avatar FILE without --city.")
    if as_json:
        print_json(result)
    elif not result["items"]:
        note("There is nothing to recommend yet: load some listening with `firstspin replay`.")
    else:
        items = enumerate(result["items"], 1)
        print_table(
            ["#", "Artist", "Why"],
            [(rank, item["artist"], item["reason"]) for rank, item in items],
            title=f"Source: {result['source']}. Model: {result['model']}.",
        )


@commands.command()
def status(as_json: JsonFlag = False) -> None:
    """Show every service's health, lag and model. Exits with 1 unless all are ready."""
    result = call("GET", "/v1/status")
    if as_json:
        print_json(result)
    else:
        rows = [
            (
                each["service"],
                "ready" if each["ready"] else "stalled" if each["replicas"] else "down",
                each["replicas"],
                "" if each["lag"] is None else f"{each['lag']:,}",
                each["model"] or "",
            )
            for each in result["services"]
        ]
        title = (
            f"{result['listeners']:,} listeners with a like, {result['artists']:,} artists, "
            f"{result['dead_letters']:,} dead letters. Mode: {result['mode']}."
        )
        print_table(["Service", "Health", "Replicas", "Lag", "Model"], rows, title)
        if outdated := result["outdated_avatars"]:
            print(f"{outdated:,} avatars were described by another descriptor, and are not in use.")
    raise typer.Exit(0 if result["ready"] else 1)


@commands.command()
def dead_letters(
    n: Annotated[int, typer.Option("-n", "--n", help="How many, newest first.")] = 50,
    as_json: JsonFlag = False,
) -> None:
    """Show the records that could not be processed, and why."""
    result = call("GET", "/v1/dead-letters", params={"n": n})
    if as_json:
        print_json(result)
    elif not result["items"]:
        print("There are no dead letters.")
    else:
        rows = [
            (utc_text(each["at"]), each["topic"], each["reason"], each["record"][:80])
            for each in result["items"]
        ]
        title = f"{len(rows):,} of {result['total']:,} dead letters"
        print_table(["When", "Topic", "Reason", "Record"], rows, title)
