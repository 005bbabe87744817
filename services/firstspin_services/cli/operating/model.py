"""`train` and `model`."""

from typing import Annotated, Any

import typer

from firstspin_services.cli.operating.operate import call, utc_text
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table

commands = typer.Typer()
model = typer.Typer(help="Choose which trained model is served.", no_args_is_help=True)
commands.add_typer(model, name="model")


def _show(models: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(models)
        return
    serving = "pinned" if models["pinned"] else "serving"
    rows = [
        (
            each["version"],
            serving if each["version"] == models["serving"] else "",
            utc_text(each["trained_at"]),
            f"{each['listeners']:,}",
            f"{each['artists']:,}",
            f"{each['seconds']:.1f} s",
        )
        for each in models["snapshots"]
    ]
    print_table(["Version", "", "Trained", "Listeners", "Artists", "Took"], rows)
    if models["pinned"]:
        note("New models are not served until `firstspin model unpin`.")
    if models["failure"]:
        note(f"The latest fit failed: {models['failure']}")


@commands.command()
def train(as_json: JsonFlag = False) -> None:
    """Refit now, and return when the new model is being served."""
    _show(call("POST", "/v1/models"), as_json)


@model.command("list")
def list_models(as_json: JsonFlag = False) -> None:
    """Show the models that are kept."""
    _show(call("GET", "/v1/models"), as_json)


@model.command()
def rollback(as_json: JsonFlag = False) -> None:
    """Pin the model before the one being served."""
    _show(call("POST", "/v1/models/rollback"), as_json)


@model.command()
def pin(version: Annotated[int, typer.Argument(min=1)], as_json: JsonFlag = False) -> None:
    """Serve this version, whatever is fitted later."""
    _show(call("PUT", f"/v1/models/pinned/{version}"), as_json)


@model.command()
def unpin(as_json: JsonFlag = False) -> None:
    """Serve the newest model again."""
    _show(call("DELETE", "/v1/models/pinned"), as_json)
