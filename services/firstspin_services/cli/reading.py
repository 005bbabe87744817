"""The options of every command that reads listening history, declared once."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from firstspin.readers import ReadOptions


def _option(name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel="Reading the file")


def _read_options(
    read_format: Annotated[
        str | None, _option("--format", "The file's layout, if it is not recognised.")
    ] = None,
    read_columns: Annotated[
        str,
        _option("--columns", "Which column is which: artist=Band,time=3 or user,-,artist,plays."),
    ] = "",
    read_user: Annotated[
        str | None, _option("--user", "Whose listening a one-person export is.")
    ] = None,
    read_date_order: Annotated[
        Literal["dmy", "mdy"] | None,
        _option("--date-order", "Whether 01/02/2024 has the day or the month first."),
    ] = None,
    read_encoding: Annotated[
        str | None, _option("--encoding", "The encoding if not UTF-8, such as cp1252.")
    ] = None,
) -> "ReadOptions":
    from firstspin.readers import ReadOptions
    from firstspin.settings import Settings

    columns = {}
    for number, entry in enumerate(read_columns.split(","), 1):
        field, _, column = (part.strip() for part in entry.partition("="))
        if field not in ("", "-"):
            columns[field.lower()] = column or str(number)
    like_after = Settings.read().like_after
    return ReadOptions(read_format, columns, read_user, read_date_order, read_encoding, like_after)


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --format, --columns, --user, --date-order and --encoding.

    It receives them as its parameter `options`. Import ReadOptions under TYPE_CHECKING, so that
    --help does not load polars:

        @commands.command()
        @with_read_options
        def count(file: Path, options: "ReadOptions", as_json: JsonFlag = False) -> None: ...
    """
    flags = inspect.signature(_read_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *flags.values())]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = _read_options(**{name: arguments.pop(name) for name in flags})
        command(**arguments, options=options)

    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
