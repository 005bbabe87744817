"""How many of the radio's tracks were played through: the `radio` part of `GET /v1/quality`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict
from numpy.typing import NDArray

from firstspin.evaluation.intervals import Estimate, gain
from firstspin.evaluation.live.control import bounds, difference_between
from firstspin.evaluation.live.habits import Habit
from firstspin.evaluation.live.skip_alarm import FEWEST_LISTENERS, SkipAlarm, Tracks, detect
from firstspin.evaluation.live.windows import BUCKETS, SOURCES
from firstspin.events import OnAir
from firstspin.radio.mix import Slot
from firstspin.radio.tickets import Label

SLOTS: tuple[Slot, ...] = get_args(Slot)
KEPT_TRACKS = 100_000
RECENT_TRACKS = 5_000

# A track that the radio handed out and a player reported. It names neither listener nor track.
AIRED = np.dtype(
    [
        ("bucket", "u1"),  # shared by many listeners, and the same for all the tracks of one
        ("situation", "u1"),  # of the listener just before it, from habits.py
        ("source", "u1"),  # its place in SOURCES
        ("slot", "u1"),  # its place in SLOTS
        ("newcomer", "?"),
        ("control", "?"),
        ("skipped", "?"),
    ]
)
Aired = NDArray[np.void]  # of AIRED, oldest first
Grouping = Literal["source", "slot", "listener"]


class RadioControl(Struct):
    """The shares played through in the two groups, over all the tracks that are kept."""

    tracks: int = 0  # of the control group
    served: float | None = None
    control: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None


class PlayedThrough(Struct):
    tracks: int = 0
    played_through: float | None = None
    low: float | None = None
    high: float | None = None
    control: RadioControl = field(default_factory=RadioControl)


class RadioSegment(PlayedThrough, kw_only=True):
    by: Grouping
    name: str  # a source, a kind of slot, "newcomer" or "regular"


class RadioQuality(PlayedThrough):
    """The latest tracks, without the control group's."""

    alarm: SkipAlarm = field(default_factory=SkipAlarm)
    segments: list[RadioSegment] = []


def pack_tracks(tracks: Sequence[OnAir], habits: Mapping[int, Habit]) -> bytes:
    """Pack the tracks as rows of AIRED, and update each listener's habit.

    A track is left out if its ticket is not one that the radio wrote.
    """
    rows = []
    for track in tracks:
        if label := Label.of(track.ticket):
            habit = habits[track.user]
            listener = (track.user % BUCKETS, habit.situation())
            choice = (SOURCES.index(label.source), SLOTS.index(label.slot))
            rows.append((*listener, *choice, label.newcomer, label.control, track.skipped))
            habit.learn(track.skipped)
    return np.array(rows, AIRED).tobytes()


def summarise_airplay(aired: Aired) -> RadioQuality:
    treated, control = aired.compress(~aired["control"]), aired.compress(aired["control"])
    latest = treated[-RECENT_TRACKS:]
    segments = []
    for by, name, column, value in _segments():
        own_latest, own, own_control = (
            tracks.compress(tracks[column] == value) for tracks in (latest, treated, control)
        )
        # The control group has one source, so its tracks cannot be matched by source.
        figures = _figures(own_latest, own, control if by == "source" else own_control)
        segments.append(RadioSegment(**asdict(figures), by=by, name=name))
    tracks = Tracks(
        treated["bucket"].astype(np.intp),
        treated["situation"].astype(np.intp),
        treated["skipped"].astype(np.float64),
    )
    overall = _figures(latest, treated, control)
    return RadioQuality(**asdict(overall), alarm=detect(tracks), segments=segments)


def _segments() -> Iterator[tuple[Grouping, str, str, int]]:
    """Each segment's grouping and name, and the column and value that mark its tracks."""
    for place, source in enumerate(SOURCES):
        yield "source", source, "source", place
    for place, slot in enumerate(SLOTS):
        yield "slot", slot, "slot", place
    yield "listener", "newcomer", "newcomer", True
    yield "listener", "regular", "newcomer", False


def _figures(latest: Aired, treated: Aired, control: Aired) -> PlayedThrough:
    compared = RadioControl(len(control))
    if len(treated) and len(control):
        ours, theirs = _share(treated), _share(control)
        gap = difference_between(ours, theirs)
        compared = RadioControl(len(control), ours.value, theirs.value, gap.value, *bounds(gap))
    if not len(latest):
        return PlayedThrough(control=compared)
    share = _share(latest)
    low, high = bounds(share)
    return PlayedThrough(len(latest), share.value, low, high, compared)


def _share(aired: Aired) -> Estimate:
    """The share of tracks played through. With too few listeners, it has no interval."""
    heard = np.bincount(aired["bucket"], minlength=BUCKETS)
    played = np.bincount(aired["bucket"], ~aired["skipped"], BUCKETS)
    share = float(played.sum() / heard.sum())
    if np.count_nonzero(heard) < FEWEST_LISTENERS:
        return Estimate(share, math.nan, math.nan)
    less_one = gain(played, heard)
    return Estimate(share, less_one.low + 1, less_one.high + 1)
