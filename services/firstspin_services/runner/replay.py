"""Drives the production handlers through a log, one call at a time, on a throwaway Redis.

Nothing runs in the background and the clock is the log's, so a log always gives the same lists.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import starmap
from pathlib import Path

import numpy as np
from pydantic import SecretStr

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

_LISTEN_FIELDS = (
    *("user", "artist", "artist_id", "track", "track_id", "time", "id"),
    *("ms_played", "skipped"),
)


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
        self._cursor = Cursor("0-0", 0)
        self._unused_avatars, self._is_wanted = dict(avatars), is_wanted
        self._outcomes = defaultdict[int, bytearray](bytearray)
        self._recording = Recording()

    async def take(self, step: Step) -> None:
        if step.refit:
            await self._refit()
        for user, self._now in step.visits:
            if file := self._unused_avatars.pop(user, None):
                await self._upload(user, file)
            if self._is_wanted(user, self._now):
                await self._serve(user)
        self._now = step.end
        await self._learn(step)

    async def finish(self) -> Recording:
        recording, listeners = self._recording, self._serving.listeners
        for user in recording.lists:
            number = (await listeners.read(user)).number
            recording.outcomes[user] = bytes(self._outcomes.pop(number or 0, b""))
        artists = range((await self._training.census()).artists)
        for first in artists[::1000]:
            page = artists[first : first + 1000]
            named = await listeners.artist_names.of(page)
            recording.artists += [named[artist].name for artist in page]
        return recording

    async def _refit(self) -> None:
        census = await self._training.census()
        if census.listeners and self._settings.model == "hybrid":
            data = await self._training.read()
            catalog = await self._serving.catalogs.at(census.catalog_version)
            arrays = fit(data, catalog, census.artists, self._settings)
            self._serving.model.served = ServedModel.from_arrays(arrays)
            self._recording.fits += 1

    async def _upload(self, user: str, file: Path) -> None:
        event = AvatarUploaded(user, file.read_bytes(), backfill=True)
        try:
            await self._describing.describe(Batch([event], [self._record()]))
        except InputError as error:
            self._recording.refused_avatars[user] = str(error)
        else:
            self._recording.avatars += 1

    async def _serve(self, user: str) -> None:
        serving = self._serving
        listing = await serving.recommend(user, await serving.listener(user), Options(TOP))
        if len(listing.artists):
            watched = WatchedList.of(listing.served(user, self._now))
            own_plays, played = _own_plays(listing)
            watched.played = sorted({*watched.played, *played})
            self._recording.add(user, ReplayedList(watched, own_plays))

    async def _learn(self, step: Step) -> None:
        listens = list(starmap(Listen, step.listens.select(_LISTEN_FIELDS).iter_rows()))
        submission = Submission(1, "replay", 0, self._now, False, None, listens, [])
        await self._listening.count(Batch[Played | Submission]([submission], [self._record()]))

        topic = PREFERENCES_CHANGED
        end = await self._streams.end(topic.name)
        if count := end.count - self._cursor.count:
            entries = await self._streams.read(topic.name, self._cursor, count, wait_seconds=1)
            for user, outcomes in outcomes_in(topic.decode(fields[-1]) for _, fields in entries):
                self._outcomes[user] += outcomes
            self._cursor = end
            await self._streams.drop_through(topic.name, entries[-1][0].decode())

    def _record(self) -> Record:
        return Record(b"", b"", self._now, "")


def _own_plays(listing: Listing) -> tuple[list[int], list[int]]:
    """The list that echoes the user, filled up from the chart, and those of it that they played."""
    evidence, fans = listing.scoring.listener.evidence, listing.scoring.fans
    plays = np.zeros(len(fans), np.float32)
    plays[evidence.played] = evidence.plays
    best = top(plays, fans, TOP, listing.allowed)
    return best[(plays[best] > 0) | (fans[best] > 0)].tolist(), best[plays[best] > 0].tolist()
