"""`upgrade`."""

import asyncio
from typing import TYPE_CHECKING

import msgspec
import typer

from firstspin.errors import InputError, UnavailableError
from firstspin_services.cli.output import JsonFlag, note, print_json

if TYPE_CHECKING:
    from firstspin.store.backup import Upgraded

commands = typer.Typer()


@commands.command("upgrade")
def upgrade_redis(as_json: JsonFlag = False) -> None:
    """Bring the data in FIRSTSPIN_REDIS_URL into this version's format. Stop the services first."""
    upgraded = asyncio.run(_upgrade())
    if as_json:
        print_json({"upgraded": msgspec.to_builtins(upgraded)})
    elif upgraded is None:
        print("The data is in this version's format.")
    else:
        print(f"Upgraded {upgraded.users:,} users, and joined {upgraded.artists_joined:,} artists.")
    if upgraded and (advice := upgraded.advice()):
        note(advice)


async def _upgrade() -> "Upgraded | None":
    from redis.exceptions import RedisError

    from firstspin.settings import Settings
    from firstspin.store import connect
    from firstspin.store.backup import running_services, upgrade

    if (settings := Settings.read()).redis_url is None:
        raise InputError("FIRSTSPIN_REDIS_URL is not set. `up` upgrades a data folder by itself.")
    async with connect(settings, opened=False) as database:
        try:
            if running := await running_services(database):
                names = ", ".join(sorted(running))
                raise InputError(f"Stop these services first, and wait ten seconds: {names}.")
            upgraded = await upgrade(database)
            await database.open()
        except (RedisError, TimeoutError) as error:
            raise UnavailableError(f"The upgrade can be run again. Redis said: {error}") from None
    return upgraded
