"""`mode` and `quality`: the operator's remedy, and the figures that call for it."""

from typing import Annotated, Any, Literal

import typer

from firstspin_services.cli.operating.operate import call
from firstspin_services.cli.output import JsonFlag, print_json, print_table

commands = typer.Typer()

MEANINGS = {
    "normal": "lists use all that is known of a listener",
    "no-pictures": "lists ignore pictures",
    "chart": "everyone gets the chart",
}


@commands.command()
def mode(
    switch_to: Annotated[Literal["normal", "no-pictures", "chart"] | None, typer.Argument()] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show or switch what lists are made from. A switch holds from the next read on."""
    now = (
        call("PUT", "/v1/mode", json={"mode": switch_to}) if switch_to else call("GET", "/v1/mode")
    )
    if as_json:
        print_json(now)
    else:
        print(f"Mode: {now['mode']} ({MEANINGS[now['mode']]}).")


@commands.command()
def quality(as_json: JsonFlag = False) -> None:
    """Show how the lists and the radio are doing, and whether they are getting worse."""
    result = call("GET", "/v1/quality")
    if as_json:
        print_json(result)
        return
    signals = {name: result[name] for name in ("discovery", "precision")}
    rows = [
        (name, each["source"], each["listener"], f"{each['lists']:,}", *_figures(each))
        for name, signal in signals.items()
        for each in signal["segments"]
        if each["lists"] and (each["source"] == "all") == (each["listener"] == "all")
    ]
    title = f"Drift: {result['drift']}. {result['open_lists']:,} lists wait for a window to close."
    print_table(["Signal", "Source", "Listener", "Lists", "Served", "Chart", "Gain"], rows, title)
    for name, signal in signals.items():
        drift, control = signal["drift"], signal["control"]
        if drift["verdict"] == "drifting":
            print(
                f"{name}: {drift['source']} lists get {drift['hit_ratio']:.0%} of the hits "
                "that this much listening used to bring."
            )
        if control["low"] is not None:
            print(
                f"{name}: {control['difference']:+.4f} [{control['low']:+.4f}, "
                f"{control['high']:+.4f}] against the control group's {control['control']:.4f}."
            )
    if result["radio"]["tracks"]:
        print()
        _print_radio(result["radio"])


def _print_radio(radio: dict[str, Any]) -> None:
    everything: dict[str, Any] = radio | {"by": "all", "name": "all"}
    rows = [
        (
            each["by"],
            each["name"],
            f"{each['tracks']:,}",
            _with_interval(each["played_through"], each, ".1%"),
            _with_interval(each["control"]["difference"], each["control"], "+.1%"),
        )
        for each in [everything, *radio["segments"]]
        if each["tracks"]
    ]
    alarm = radio["alarm"]
    columns = ["By", "Segment", "Tracks", "Played through", "Less the control group"]
    print_table(columns, rows, f"The radio's skip alarm: {alarm['verdict']}.")
    if alarm["verdict"] == "drifting":
        print(
            f"Listeners play {alarm['play_ratio']:.0%} as many tracks through as expected of them."
        )


def _with_interval(value: float | None, figures: dict[str, Any], style: str) -> str:
    if value is None:
        return "n/a"
    low, high = figures["low"], figures["high"]
    return f"{value:{style}}" + ("" if low is None else f" [{low:{style}}, {high:{style}}]")


def _figures(segment: dict[str, Any]) -> tuple[str, str, str]:
    gain = "n/a" if segment["gain"] is None else f"{segment['gain']:+.0%}"
    return f"{segment['served']:.4f}", f"{segment['popular']:.4f}", gain
