"""Everyone's playcounts and pictures, for the trainer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firstspin.arrays import Numbers, Ragged, numbers
from firstspin.store import Database, key
from firstspin.store.listeners import pairs

USERS_A_PAGE = 50  # about a millisecond of Redis's time


class Tally(NamedTuple):
    users: int
    listeners: int
    artists: int
    reports: int
    catalog: int


@dataclass(frozen=True)
class TrainingData:
    """Rows are the users who have played anything."""

    played: Ragged
    plays: Numbers  # for each of `played.values`
    pictures: dict[int, bytes]  # row -> codes


class TrainingSource:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def tally(self) -> Tally:
        counts = await self._database.command("HMGET", key("meta"), *Tally._fields)
        return Tally(*(int(count or 0) for count in counts))

    async def read(self, users: int) -> TrainingData:
        settings = self._database.settings
        artists, plays, lengths, pictures = [numbers()], [numbers()], list[int](), {}
        for first in range(1, users + 1, USERS_A_PAGE):
            rows, codes = await self._database.call(
                "read_training_page",
                first,
                first + USERS_A_PAGE - 1,
                settings.descriptor,
                settings.generic_avatar_users,
            )
            pictures.update({row: own for row, own in enumerate(codes, len(lengths)) if own})
            lengths += [(row.count(b" ") + 1) // 2 for row in rows]
            page_artists, page_plays = pairs(b" ".join(rows))
            artists.append(page_artists)
            plays.append(page_plays)
        played = Ragged(np.concatenate(artists), numbers(lengths))
        return TrainingData(played, np.concatenate(plays), pictures)
