"""Drives the production handlers through a log, one call at a time, on a throwaway Redis.

Nothing runs in the background and the clock is the log's, so a log always gives the same lists.
"""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from pathlib import Path

from pydantic import SecretStr

from firstspin.arrays import numbers
from firstspin.bus import Batch, Record
from firstspin.bus.streams import StreamsBus
from firstspin.errors import InputError
from firstspin.evaluation.live.windows import TOP, WatchedList, outcomes_in
from firstspin.evaluation.replay.log import Step
from firstspin.evaluation.replay.scoring import Recording, ReplayedList
from firstspin.events import PREFERENCES_CHANGED, AvatarUploaded, Played, Submission
from firstspin.listens import Listen
from firstspin.models.ranking import top
from firstspin.models.served import ServedModel
from firstspin.service import Context
from firstspin.serving import Options, Serving
from firstspin.serving.lists import Listing
from firstspin.settings import Settings
from firstspin.store import Database, connect
from firstspin.store.listeners.training import TrainingSource
from firstspin.store.transport.mailbox import Mailbox
from firstspin.store.transport.topics import Cursor, TopicStreams
from firstspin.telemetry import Metrics
from firstspin_services.descriptor import Describing
from firstspin_services.listening import Listening
from firstspin_services.neighbor import Finding
from firstspin_services.runner.embedded_redis import redis_server
from firstspin_services.trainer.fitting import fit

MICROSECOND = 1e-6  # the least by which the ledger tells two times apart
LISTENS_A_COLLECTION = 50_000  # whose outcomes may wait in Redis


async def replay(
    steps: Iterable[Step],
    settings: Settings,
    avatars: Mapping[str, Path],
    is_wanted: Callable[[str, float], bool],
    advance: Callable[[int], object] = lambda _: None,
) -> Recording:
    """Learn from every listen, and serve those visits that are wanted."""
    with tempfile.TemporaryDirectory(prefix="firstspin-replay-") as folder:
        async with redis_server(Path(folder)) as url:
            own = {
                "redis_url": SecretStr(url),
                "accept_data_loss": True,
                "data": Path(folder),
                "exact_neighbors": True,  # the graph depends on the timing of its upkeep
                "control_share": 0.0,  # a log cannot react to what it is served
                "playable_only": False,  # there is no catalogue
                "keep_thumbnails": False,
            }
            async with connect(settings.model_copy(update=own)) as database:
                driver = _Driver(database, avatars, is_wanted)
                for step in steps:
                    await driver.take(step)
                    advance(len(step.listens))
                return await driver.finish()


class _DirectMailbox(Mailbox):
    """Asks the neighbor service by calling it, so no question can time out."""

    finding: Finding

    async def ask(self, service: str, question: bytes, seconds: float) -> bytes:
        return await self.finding.answer(question)


class _Driver:
    def __init__(
        self,
        database: Database,
        avatars: Mapping[str, Path],
        is_wanted: Callable[[str, float], bool],
    ) -> None:
        self._now = 0.0
        self._settings = database.settings
        mailbox, bus = _DirectMailbox(database), StreamsBus(database)
        context = Context(
            self._settings, database, bus, mailbox, lambda: self._now, Metrics("replay")
        )
        if avatars:
            mailbox.finding, self._describing = Finding(context), Describing(context)
        self._listening, self._serving = Listening(context), Serving(context)
        self._training, self._streams = TrainingSource(database), TopicStreams(database)
        self._cursor, self._uncollected = Cursor("0-0", 0), 0
        self._unused_avatars, self._has_avatars = dict(avatars), bool(avatars)
        self._is_wanted = is_wanted
        self._outcomes = defaultdict[int, bytearray](bytearray)
        self._recording = Recording()

    async def take(self, step: Step) -> None:
        if step.refit:
            await self._refit()
        if self._has_avatars:  # a picture may be the next visitor's neighbor, so they take turns
            lists = [await self._visit(*visit) for visit in step.visits]
        else:  # these share their trips to Redis
            lists = await asyncio.gather(*(self._serve(*visit) for visit in step.visits))
        for (user, _), replayed in zip(step.visits, lists, strict=True):
            if replayed:
                self._recording.add(user, replayed)
        self._now = step.end
        submission = Submission(1, "replay", 0, self._now, False, None, _listens(step), [])
        await self._listening.count(Batch[Played | Submission]([submission], [self._record()]))
        self._uncollected += len(step.listens)
        if self._uncollected >= LISTENS_A_COLLECTION:
            await self._collect_outcomes()

    async def finish(self) -> Recording:
        await self._collect_outcomes()
        recording, listeners = self._recording, self._serving.listeners
        users = await listeners.records.names_of(numbers(list(self._outcomes)))
        for user, outcomes in zip(users, self._outcomes.values(), strict=True):
            assert user
            recording.outcomes[user] = bytes(outcomes)
        artists = range((await self._training.census()).artists)
        for first in artists[::1000]:
            page = artists[first : first + 1000]
            named = await listeners.artist_names.of(page)
            recording.artists += [named[artist].name for artist in page]
        return recording

    async def _refit(self) -> None:
        census = await self._training.census()
        if census.listeners and self._settings.model == "hybrid":
            data = await self._training.read(with_logs=False)
            catalog = await self._serving.catalogs.at(census.catalog_version)
            arrays = fit(data, catalog, census.artists, self._settings)
            self._serving.model.served = ServedModel.from_arrays(arrays)
            self._recording.fits += 1

    async def _visit(self, user: str, at: float) -> ReplayedList | None:
        self._now = at
        if file := self._unused_avatars.pop(user, None):
            await self._upload(user, file)
        return await self._serve(user, at)

    async def _upload(self, user: str, file: Path) -> None:
        event = AvatarUploaded(user, file.read_bytes(), backfill=True)
        try:
            await self._describing.describe(Batch([event], [self._record()]))
        except InputError as error:
            self._recording.refused_avatars[user] = str(error)
        else:
            self._recording.avatars += 1

    async def _serve(self, user: str, at: float) -> ReplayedList | None:
        if not self._is_wanted(user, at):
            return None
        serving = self._serving
        listing = await serving.recommend(user, await serving.listener(user), Options(TOP))
        if not len(listing.artists):
            return None
        watched = WatchedList.of(listing.served(user, at))
        played = _most_played(listing)
        watched.played = sorted({*watched.played, *played})
        return ReplayedList(watched, list(dict.fromkeys(played + watched.chart))[:TOP])

    async def _collect_outcomes(self) -> None:
        topic, self._uncollected = PREFERENCES_CHANGED, 0
        end = await self._streams.end(topic.name)
        if count := end.count - self._cursor.count:
            entries = await self._streams.read(topic.name, self._cursor, count, wait_seconds=1)
            for user, outcomes in outcomes_in(topic.decode(fields[-1]) for _, fields in entries):
                self._outcomes[user] += outcomes
            self._cursor = end
            await self._streams.drop_through(topic.name, entries[-1][0].decode())

    def _record(self) -> Record:
        return Record(b"", b"", self._now, "")


def _listens(step: Step) -> list[Listen]:
    """Without their tracks, which no list of artists reads and which cost much to number.

    Tracks that began at one time are moved microseconds apart, so that each still counts.
    """
    rows = step.listens
    times = rows["time"].to_numpy() + MICROSECOND * rows["turn"].to_numpy()
    user, artist, artist_id, own_id, length, skipped = (
        repeat(None) if rows[name].null_count() == len(rows) else rows[name].to_list()
        for name in ("user", "artist", "artist_id", "id", "ms_played", "skipped")
    )
    tracks = repeat(None), repeat(None)
    return list(
        map(Listen, user, artist, artist_id, *tracks, times.tolist(), own_id, length, skipped)
    )


def _most_played(listing: Listing) -> list[int]:
    """The user's most played among the artists that the list could have had."""
    own, fans = listing.scoring.listener.evidence, listing.scoring.fans
    best = top(own.plays, fans[own.played], TOP, listing.allowed[own.played])
    most_played: list[int] = own.played[best].tolist()
    return most_played
