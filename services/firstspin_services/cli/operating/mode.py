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
    """Show how the served lists do against the chart, and whether they are getting worse."""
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


def _figures(segment: dict[str, Any]) -> tuple[str, str, str]:
    gain = "n/a" if segment["gain"] is None else f"{segment['gain']:+.0%}"
    return f"{segment['served']:.4f}", f"{segment['popular']:.4f}", gain
