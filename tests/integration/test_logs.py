"""The logs that a process keeps, held to those that it reads afresh."""

import numpy as np

from firstspin.listens import Listen
from firstspin.store.listeners.reading import Listeners
from tests.support.store import apply, log_of


def listens(times):
    return [Listen("ann", "Air", track=f"Song {time % 70}", listened_at=time) for time in times]


async def test_a_kept_log_follows_every_listen_and_leaves_earlier_reads_alone(database):
    listeners, reads = Listeners(database), []
    in_order, late, before_all = range(20_000, 20_003), [20_001 - 500], [5]
    for times in range(1_000, 1_300), in_order, late, [21_000], before_all, range(30_000, 30_200):
        await apply(database, *listens(times))
        log = (await listeners.read("ann", for_tracks=True)).evidence.log
        reads.append((log, await log_of(database)))
        heard = listeners.logs.heard("ann", log)
        assert (heard is None) == (times is before_all)
        if heard:
            assert set(heard.tracks.items) == set(log["track"][: heard.rows])
    for kept, fresh in reads:
        np.testing.assert_array_equal(kept, fresh)
    assert listeners.logs.heard("ann", reads[0][0]) is None
