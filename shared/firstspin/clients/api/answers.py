"""The API's answers, as a client reads them. A field that a later gateway adds is passed over."""

from datetime import datetime

from msgspec import Struct, field

from firstspin.catalog import CatalogEntry, CatalogTrack
from firstspin.events import DeadLetter, Item, Recommendations, Source


class Member(Struct):
    user: str
    group: str | None


class Preview(Recommendations):
    """A picture's list. The other fields are filled in by `explain`."""

    chart: list[Item] = field(default_factory=list)
    palette: list[tuple[str, float]] = field(default_factory=list)  # colour, share
    neighbors: list[Member] = field(default_factory=list)
    guessed_group: str | None = None


class Artist(Struct, kw_only=True):
    artist: str
    artist_id: str | None = None


class Track(Artist, kw_only=True):
    track: str | None
    track_id: str | None
    reason: str


class ScoredTrack(Track, kw_only=True):
    score: float


class TrackList(Struct):
    user: str
    source: Source
    items: list[ScoredTrack]
    model_version: int | None


class QueuedTrack(Track, kw_only=True):
    kind: str
    slot: str
    relaxed: list[str]
    uri: str | None = None
    ticket: str | None = None  # None in a preview


class Queue(Struct):
    user: str
    source: Source
    control: bool
    unfilled: list[str]
    items: list[QueuedTrack]


class ServedTrack(QueuedTrack, kw_only=True):
    at: datetime
    outcome: str
    source: Source
    control: bool


class Served(Struct):
    user: str
    items: list[ServedTrack]


class OfferedArtist(Artist, kw_only=True):
    fans: int


class Screen(Struct):
    user: str
    items: list[OfferedArtist]


class FoundArtists(Struct):
    items: list[OfferedArtist]


class Tag(Struct):
    tag: str
    artists: int


class Tags(Struct):
    items: list[Tag]


class RankedShow(Artist, kw_only=True):
    time: datetime
    local_time: str | None
    venue: str | None
    reason: str


class Shows(Struct):
    user: str
    city: str
    items: list[RankedShow]


class Similar(Struct):
    artist: str
    items: list[Item]


class Receipt(Struct):
    """What became of a request's rows. All but `accepted` are None if it was not waited for."""

    accepted: int
    counted: int | None = None
    repeated: int | None = None
    erased: int | None = None
    expired: int | None = None
    no_artist: int | None = None


class Upload(Struct):
    user: str
    version: int


class Profile(Struct):
    user: str
    playcounts: dict[str, int]
    liked: list[str]
    picks: list[str]
    dislikes: list[str]
    like_after: int
    avatar_status: str
    group: str | None
    guessed_group: str | None
    city: str | None


class Unknown(Artist, kw_only=True):
    track: str | None = None


class Unmatched(Struct):
    """The names in a request that matched nothing. It took effect all the same."""

    unmatched: list[Unknown] = []


class Notes(Struct):
    notes: list[str] = []


class Entry(CatalogEntry, forbid_unknown_fields=False):
    pass


class Entries(Struct):
    total: int
    items: list[Entry]


class StoredEntry(Entry, kw_only=True):
    withdrawn: bool
    withdrawn_tracks: list[CatalogTrack]


class ServiceStatus(Struct):
    service: str
    replicas: int
    ready: bool
    lag: int | None
    model: int | None


class Status(Struct):
    ready: bool
    mode: str
    listeners: int
    artists: int
    outdated_avatars: int
    dead_letters: int
    services: list[ServiceStatus]


class Switch(Struct):
    mode: str


class DeadLetters(Struct):
    total: int
    items: list[DeadLetter]


class Snapshot(Struct):
    version: int
    trained_at: float
    seconds: float
    listeners: int
    pictured: int
    artists: int
    descriptor: str
    reports: int
    catalog_version: int


class Models(Struct):
    serving: int | None
    pinned: bool
    snapshots: list[Snapshot]
    requested: int
    answered: int
    failure: str | None


class TokenHolder(Struct):
    user: str
    issued_at: float


class IssuedToken(Struct):
    user: str
    token: str
