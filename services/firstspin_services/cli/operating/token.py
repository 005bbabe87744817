"""`token`."""

from typing import Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.operating.operate import call, utc_text
from firstspin_services.cli.output import JsonFlag, note, print_json, print_table

commands = typer.Typer()
token = typer.Typer(help="Let users' scrobblers submit listens.", no_args_is_help=True)
commands.add_typer(token, name="token")

User = Annotated[str, typer.Argument(metavar="USER")]


def _path(user: str) -> str:
    from firstspin.clients.gateway import segment

    if not user:
        raise InputError("The user's name is empty.")
    return f"/v1/tokens/{segment(user)}"


@token.command()
def issue(user: User, as_json: JsonFlag = False) -> None:
    """Print a new token for a user. Their last one stops working."""
    issued = call("POST", _path(user))
    if as_json:
        print_json(issued)
    else:
        print(issued["token"], flush=True)
        note(f"Give it to {user} as their ListenBrainz token. It cannot be shown again.")


@token.command()
def revoke(user: User) -> None:
    """Stop a user's token at once. Their listens stay."""
    call("DELETE", _path(user))
    note(f"The token of {user} is revoked.")


@token.command("list")
def list_holders(as_json: JsonFlag = False) -> None:
    """Show who has a token."""
    holders = call("GET", "/v1/tokens")
    if as_json:
        print_json(holders)
    elif not holders:
        print("Nobody has a token.")
    else:
        print_table(["User", "Issued"], [(h["user"], utc_text(h["issued_at"])) for h in holders])
