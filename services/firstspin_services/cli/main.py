"""The entry point: gathers the commands, and turns expected failures into one sentence."""

import io
import sys
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules
from types import ModuleType
from typing import Annotated

import typer

from firstspin.errors import InputError, UnavailableError
from firstspin_services.cli import evaluate, loading, operating, running
from firstspin_services.cli.output import note
from firstspin_services.runner.collecting import collect_less_often

PANELS = {running: "Running", loading: "Loading", operating: "Operating"}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"firstspin {version('firstspin')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A real-time cold-start recommender for streaming radio."""


def _commands_in(package: ModuleType) -> list[typer.Typer]:
    """A module offers its commands by naming them `commands`."""
    names = (f"{package.__name__}.{each.name}" for each in iter_modules(package.__path__))
    return [module.commands for module in map(import_module, names) if hasattr(module, "commands")]


for package, panel in PANELS.items():
    for commands in _commands_in(package):
        for command in commands.registered_commands:
            command.rich_help_panel = panel
        for group in commands.registered_groups:
            group.rich_help_panel = panel
        app.add_typer(commands)

evaluations = typer.Typer(help="Measure recommenders on recorded data.", no_args_is_help=True)
for commands in _commands_in(evaluate):
    evaluations.add_typer(commands)
app.add_typer(evaluations, name="evaluate", rich_help_panel="Evaluating")


def main() -> None:
    collect_less_often()
    if isinstance(sys.stdout, io.TextIOWrapper):  # names are in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        app(prog_name="firstspin")
    except (InputError, UnavailableError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
