"""The model that this process serves."""

import asyncio
import logging
from dataclasses import replace

import numpy as np

from firstspin.arrays import Ragged, numbers
from firstspin.listen_log import ROW
from firstspin.models.evidence import Community, Evidence
from firstspin.models.ranking import among, top
from firstspin.models.served import ServedModel
from firstspin.models.tracks import Wanted
from firstspin.pictures import descriptor
from firstspin.radio.steering import Standings
from firstspin.retry import PASSING_FAULTS, every, until_it_works
from firstspin.service import Context
from firstspin.store.models.snapshots import Snapshot, Snapshots
from firstspin.tracks import FACT, TrackFlag

CHECK_SECONDS = 0.25

log = logging.getLogger(__name__)


class LiveModel:
    """Swaps in a new snapshot only once it is loaded whole. Until then the old one serves."""

    def __init__(self, context: Context) -> None:
        self.served = ServedModel()
        self.version: int | None = None
        self._tried: Snapshot | None = None
        self._snapshots = Snapshots(context.database)
        self._descriptor = context.settings.descriptor
        context.metrics.gauge(
            "model_version", "The snapshot being served; 0 is none."
        ).set_function(lambda: self.version or 0)

    async def warm_up(self) -> None:
        """Compile the kernels now, and not while a listener waits."""
        await asyncio.to_thread(_rehearse, self.served)
        await until_it_works(self.refresh)

    async def follow(self) -> None:
        await every(CHECK_SECONDS, self.refresh)

    async def refresh(self) -> None:
        snapshot = await self._snapshots.serving()
        if snapshot == self._tried:
            return
        try:
            self.served = await self._load(snapshot) if snapshot else ServedModel()
            self.version = snapshot.version if snapshot else None
            log.info("serving a new model", extra={"version": self.version})
        except PASSING_FAULTS:
            raise
        except Exception:
            log.exception("a model cannot be loaded; the last good one stays")
        self._tried = snapshot

    async def _load(self, snapshot: Snapshot) -> ServedModel:
        arrays = await self._snapshots.load(snapshot.version)
        model = await asyncio.to_thread(ServedModel.from_arrays, arrays)
        if snapshot.descriptor != self._descriptor:
            model = model.without_pictures()
        await asyncio.to_thread(_rehearse, model, snapshot.artists)
        return model


def _rehearse(model: ServedModel, artists: int = 1) -> None:
    """Make lists, which compiles what they need and shows that the model works."""
    hybrid, first, fans = model.artists, numbers([0]), np.ones(max(artists, 1), np.int32)
    likes, picture = Ragged.of([first]), None
    if hybrid.pictures.map:
        picture = np.zeros(descriptor(hybrid.pictures.descriptor_name).length, np.uint8)
    plain = Evidence(played=first, plays=first + 9, liked=first, peer_likes=likes)
    for evidence in plain, replace(plain, picture=picture, neighbor_likes=likes):
        hybrid.wants_peers(evidence)
        scores = hybrid.scores(evidence, Community(fans, 1))
        if not np.isfinite(scores).all():
            raise ValueError("the model gives scores that are not numbers")
        hybrid.reasons(evidence, top(scores, fans, 1, fans > 0))
    among(first, top(fans, fans, 1, fans > 0))

    facts = np.zeros(2, FACT)
    facts["flags"] = TrackFlag.LISTED
    listening, repertoire = replace(plain, log=np.zeros(1, ROW)), model.tracks.repertoire(facts)
    Standings.of(listening, len(fans), 0.0)
    for unheard in False, True:
        ranked = model.tracks.rank(listening, scores, repertoire, 0, Wanted(1, unheard=unheard))
        if not np.isfinite(ranked.scores).all():
            raise ValueError("the model gives tracks scores that are not numbers")
