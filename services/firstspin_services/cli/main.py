"""The entry point: gathers the commands, and turns expected failures into one sentence."""

import importlib
import pkgutil
import sys

import typer

from firstspin.errors import InputError, UnavailableError
from firstspin_services import cli
from firstspin_services.cli.output import note

app = typer.Typer(
    help="A real-time cold-start recommender for streaming radio.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
evaluate = typer.Typer(help="Measure recommenders on recorded data.", no_args_is_help=True)
app.add_typer(evaluate, name="evaluate")

for found in pkgutil.iter_modules(cli.__path__):
    if found.name not in ("main", "__main__"):
        module = importlib.import_module(f"{cli.__name__}.{found.name}")
        if commands := getattr(module, "commands", None):
            (evaluate if found.name.startswith("evaluate_") else app).add_typer(commands)


def main() -> None:
    try:
        app(prog_name="firstspin")
    except (InputError, UnavailableError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
