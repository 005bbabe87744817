"""Small listeners' logs and tables of tracks, written out for tests of the track ranker."""

import numpy as np

from firstspin.arrays import numbers
from firstspin.listen_log import ROW, How
from firstspin.models.evidence import Evidence
from firstspin.tracks import FACT, TrackFlag

TRACKS_EACH = 10  # track 37 is by artist 3
DAY = 86_400
NOW = 1000.0 * DAY


def facts_of(artists, flags=TrackFlag.LISTED):
    facts = np.zeros(artists * TRACKS_EACH, FACT)
    facts["artist"], facts["flags"] = np.arange(len(facts)) // TRACKS_EACH, flags
    return facts


def log_of(tracks, how=0, end=NOW - DAY):
    """The tracks back to back, with the last one started at `end`."""
    log = np.zeros(len(tracks), ROW)
    log["track"], log["how"] = tracks, how
    log["artist"] = log["track"] // TRACKS_EACH
    log["time"] = end - 200.0 * np.arange(len(log))[::-1]
    return log


def evidence_of(*logs, **more):
    """As the store would give it for these rows."""
    log = np.concatenate(logs)
    through = log[log["how"] & How.SKIPPED == 0]
    played, which, plays = np.unique(through["artist"], return_inverse=True, return_counts=True)
    by_radio = np.bincount(which, through["how"] & How.BY_RADIO > 0, len(played))
    counts = numbers(played), numbers(plays), numbers(played[plays > 5])
    given = {name: numbers(values) for name, values in more.items()}
    return Evidence(*counts, radio_plays=numbers(by_radio), log=log, **given)
