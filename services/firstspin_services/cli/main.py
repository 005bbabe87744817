"""The entry point: gathers the commands, and turns expected failures into one sentence."""

import io
import sys

import typer

from firstspin.errors import InputError, UnavailableError
from firstspin_services.cli import (
    backup,
    catalog,
    demo,
    describe,
    evaluate_models,
    evaluate_pictures,
    evaluate_replay,
    fetch_lastfm,
    inspect,
    mode,
    model,
    operate,
    replay,
    serve,
    token,
    topics,
)
from firstspin_services.cli.output import note

app = typer.Typer(
    help="A real-time cold-start recommender for streaming radio.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_FOR_A_SYSTEM = (demo, serve, replay, operate, catalog, model, mode, token, backup, topics)
for module in (*_FOR_A_SYSTEM, describe, inspect, fetch_lastfm):
    app.add_typer(module.commands)

evaluate = typer.Typer(help="Measure recommenders on recorded data.", no_args_is_help=True)
for module in (evaluate_pictures, evaluate_models, evaluate_replay):
    evaluate.add_typer(module.commands)
app.add_typer(evaluate, name="evaluate")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # names are in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        app(prog_name="firstspin")
    except (InputError, UnavailableError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
