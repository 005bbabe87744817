"""Fills an empty store from an export of any format."""

from collections.abc import AsyncIterable

from firstspin.errors import InputError
from firstspin.store import FORMAT, Database, keys
from firstspin.store.backup.filling import Filling
from firstspin.store.backup.format_1 import reader as format_1
from firstspin.store.backup.format_1.migration import Upgraded, migrate
from firstspin.store.backup.frames import Again, End, FrameReader, Keys, Part
from firstspin.store.database import ScriptError

_UNFINISHED = "Nothing is served until a whole one has been imported."


async def restore(database: Database, stream: AsyncIterable[bytes]) -> Upgraded | None:
    """If it fails, run it again. For an export in format 1, it returns what the upgrade did."""
    frames, filling = FrameReader(stream), Filling(database)
    header = await frames.header()
    if not 1 <= header.format <= FORMAT:
        raise InputError(
            f"The export is in format {header.format}, and this version reads up to {FORMAT}."
        )
    if header.like_after != database.settings.like_after:
        raise InputError(f"The export needs FIRSTSPIN_LIKE_AFTER={header.like_after}.")
    if not await filling.begin():
        raise InputError("This system already has data: import into an empty one.")
    try:
        end = await _write_keys(frames, filling, header.format)
        upgraded = await _upgrade(filling, end) if header.format == 1 else None
        await filling.finish()
    except EOFError:
        raise InputError(f"The export is cut short. {_UNFINISHED}") from None
    except InputError:
        raise
    except (ValueError, ScriptError):
        raise InputError(f"The export is damaged. {_UNFINISHED}") from None
    return upgraded


async def _write_keys(frames: FrameReader, filling: Filling, its_format: int) -> End:
    key_for = _old_key if its_format == 1 else _kept_key
    while not isinstance(frame := await frames.frame(), End):
        if isinstance(frame, Keys):
            for whole in frame.parts():
                for part in whole.split():
                    await filling.write(part.writing(key_for(part)))
        elif frame == Again(keys.CATALOG):
            await filling.clear(keys.CATALOG)
        elif isinstance(frame, Again) and keys.family_of(frame.what) is keys.USER:
            await filling.write([("UNLINK", frame.what)])
        else:
            raise ValueError("No export has such a frame.")
    return frame


def _kept_key(part: Part) -> str:
    family = keys.family_of(key := part.key.decode())
    if family is None or (family.role, family.kind) != (keys.KEPT, part.kind):
        raise InputError(
            f"The export holds a key that this version does not know, so a later version may have "
            f"made it. {_UNFINISHED}"
        )
    return key


def _old_key(part: Part) -> str:
    """Format 1's keys are first set aside, since its artists come after all that names them."""
    return keys.OLD_EXPORT.key(part.key.decode())


async def _upgrade(filling: Filling, end: End) -> Upgraded:
    old = format_1.Format1(filling.database, keys.OLD_EXPORT.key(format_1.PREFIX))
    await filling.write(("HSET", old.key("meta"), *counter) for counter in end.counters.items())
    await filling.flush()
    upgraded = await migrate(old, filling)
    await filling.clear(keys.OLD_EXPORT.key())
    return upgraded
