"""The one table of keys, which transactions, erasure, export and migration all follow.

A key's name begins with the hash tag of its place. Keys of one place are always on one server, so
a transaction can change them together. Listeners are spread over the buckets, and what they share
is in a few places that a cluster of three puts on different servers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import sha1
from itertools import count
from typing import Literal

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

PREFIX = "f2:"
BUCKET_COUNT = 32  # so also the most primaries that can share the listeners


def _place_in(first_slot: int, slots: int) -> str:
    """The beginning of the names of keys whose slot is in this range."""
    tag = next(n for n in count() if 0 <= key_slot(b"%x" % n) - first_slot < slots)
    return f"{PREFIX}{{{tag:x}}}:"


# Half of each bucket's share of the slots is left for the shared places.
_SLOTS = REDIS_CLUSTER_HASH_SLOTS // BUCKET_COUNT // 2
BUCKETS = tuple(_place_in(2 * bucket * _SLOTS, _SLOTS) for bucket in range(BUCKET_COUNT))
COMMUNITY, MONITOR, INTAKE, CATALOG, MODELS = (
    _place_in((2 * beside + 1) * _SLOTS, _SLOTS) for beside in (2, 18, 14, 28, 24)
)
PLACES = (*BUCKETS, COMMUNITY, MONITOR, INTAKE, CATALOG, MODELS)


def digest_of(user: str) -> str:
    """All that is kept of an erased user's name."""
    return sha1(user.encode(), usedforsecurity=False).hexdigest()


def bucket_of(digest: str) -> str:
    return BUCKETS[int(digest[:2], 16) % BUCKET_COUNT]


def user_key(user: str) -> str:
    return USER.key_in(bucket_of(digest_of(user)), user)


def user_of(key: str) -> str:
    return key.removeprefix(USER.key_in(place_of(key)))


def place_of(key: str) -> str:
    return key[: key.index("}") + 2]


class Role(Enum):
    KEPT = auto()  # an export holds it
    DERIVED = auto()  # it is worked out again from the listeners' records
    LOCAL = auto()  # it belongs to the running system, and no export holds it


Kind = Literal["hash", "list", "set", "string", "stream", "zset"]

TABLE: list["Family"] = []


@dataclass(frozen=True)
class Family:
    """The keys that are named alike: a place, the family's name and perhaps a suffix."""

    place: str | None  # None if every bucket has its own
    name: str
    kind: Kind
    role: Role

    def __post_init__(self) -> None:
        TABLE.append(self)

    def key(self, suffix: object = "") -> str:
        assert self.place
        return self.key_in(self.place, suffix)

    def key_in(self, place: str, suffix: object = "") -> str:
        return f"{place}{self.name}:{suffix}"

    def each(self) -> Iterator[str]:
        """Its keys that have no suffix: one, or one for each bucket."""
        return map(self.key_in, [self.place] if self.place else BUCKETS)


def family_of(key: str) -> Family | None:
    """
    >>> family_of(user_key("a:}b")) is USER, family_of("fs:meta")
    (True, None)
    """
    place, _, rest = key.partition("}:")
    home = None if f"{place}}}:" in BUCKETS else f"{place}}}:"
    name = rest.partition(":")[0]
    return next((each for each in TABLE if (each.place, each.name) == (home, name)), None)


KEPT, DERIVED, LOCAL = Role

# In each bucket.
USER = Family(None, "u", "hash", KEPT)  # + name: all that is theirs; see listeners/records.py
ERASURES = Family(None, "erasures", "hash", KEPT)  # digest of a name -> Erasure
MERGES = Family(None, "merges", "set", KEPT)  # visitors whose merge has begun and not ended
BUCKET = Family(None, "bucket", "hash", LOCAL)  # `edition` of the names, and `importing`
OUTBOX = Family(None, "outbox", "stream", LOCAL)  # commands on their way to the community

# What all listeners add up to. Users and artists are given by number.
META = Family(COMMUNITY, "meta", "hash", LOCAL)  # the format, and the counters of what follows
SWITCHES = Family(COMMUNITY, "switches", "hash", KEPT)  # `mode`, and the last number in `users`
IMPORTS = Family(COMMUNITY, "imports", "hash", KEPT)  # an import's digest -> when first seen
IMPORT_RECORDS = Family(COMMUNITY, "import-records", "hash", KEPT)  # digest -> its rows' digests
NAMES = Family(COMMUNITY, "names", "hash", DERIVED)  # packed user -> name
GROUPS = Family(COMMUNITY, "groups", "hash", DERIVED)  # packed user -> group
LIKES = Family(COMMUNITY, "likes", "hash", DERIVED)  # packed user -> packed artists
TOKENS = Family(COMMUNITY, "tokens", "hash", DERIVED)  # a token's digest -> its user's name
FANS = Family(COMMUNITY, "fans", "string", DERIVED)  # a big-endian int32 for each artist
PEERS = Family(COMMUNITY, "peers", "list", DERIVED)  # + artist: the latest fans, packed
SHARERS = Family(COMMUNITY, "s", "set", DERIVED)  # + a picture's digest: the users who have it
AVATARS = Family(COMMUNITY, "avatars", "hash", DERIVED)  # descriptor -> avatars described by it
FANS_JOURNAL = Family(COMMUNITY, "fans-journal", "stream", LOCAL)  # packed (artist, change)
INDEX_JOURNAL = Family(COMMUNITY, "index-journal", "stream", LOCAL)  # users, and pictures
FOLDED = Family(COMMUNITY, "folded", "hash", LOCAL)  # bucket -> how far its outbox has been run

# Between services. Topics lie with the community, so that an event commits with its cause.
TOPIC = Family(COMMUNITY, "topic", "stream", LOCAL)  # + name
INTAKE_TOPIC = Family(INTAKE, "topic", "stream", LOCAL)  # + name: listens, which no outbox emits
POSITIONS = Family(COMMUNITY, "positions", "hash", LOCAL)  # subscription -> position
LEASE = Family(COMMUNITY, "lease", "string", LOCAL)  # + name: its holder
HEALTH = Family(COMMUNITY, "health", "hash", LOCAL)  # replica -> heartbeat
DEAD_LETTERS = Family(COMMUNITY, "dead-letters", "zset", KEPT)  # by time
ALLOWANCE = Family(INTAKE, "allowance", "string", LOCAL)  # + a token's digest: listens sent lately

# The catalogue. Each of the next five has the suffix `artists` or `tracks`.
NUMBERS = Family(CATALOG, "numbers", "hash", KEPT)  # identity -> number
SPELLINGS = Family(CATALOG, "spellings", "hash", KEPT)  # number -> name or title, as shown
OPERATOR_IDS = Family(CATALOG, "ids", "hash", KEPT)  # number -> the operator's id
SWEPT = Family(CATALOG, "swept", "string", KEPT)  # a bit for each number that is no longer in use
ASKED_FOR = Family(CATALOG, "asked-for", "string", LOCAL)  # a bit for each, since a sweep began
CATALOG_STATE = Family(CATALOG, "state", "hash", KEPT)  # `version`, `artists`, `tracks`...
ENTRIES = Family(CATALOG, "entries", "hash", KEPT)  # + a field of Catalog: artist -> JSON
TRACK_FACTS = Family(CATALOG, "facts", "string", KEPT)  # a tracks.FACT for each track
WITNESSES = Family(CATALOG, "witnesses", "string", KEPT)  # 32 bits a track; see catalog/tracks.py
TITLES = Family(CATALOG, "titles", "hash", KEPT)  # track -> digests; see catalog/titles.py
TRACKS_JOURNAL = Family(CATALOG, "tracks-journal", "stream", LOCAL)  # tracks whose facts changed
TRACK_DETAILS = Family(CATALOG, "details", "hash", KEPT)  # track -> its album, URI and so on
ARTISTS_JOURNAL = Family(CATALOG, "artists-journal", "stream", LOCAL)  # whom each version changed
JOINS = Family(CATALOG, "joins", "list", KEPT)  # numbers that listeners' records must still follow

MODEL_STATE = Family(MODELS, "state", "hash", KEPT)  # the `latest` and `pinned` versions
MODEL_INFO = Family(MODELS, "info", "hash", KEPT)  # version -> what it was fitted on
MODEL = Family(MODELS, "model", "list", KEPT)  # + version: its arrays, in chunks
MODEL_UPLOAD = Family(MODELS, "upload", "list", LOCAL)  # + a random name: one being stored
FITS = Family(MODELS, "fits", "hash", LOCAL)  # how many were `requested` and `answered`

# The monitor. A list is on one of two clocks, and a user's lists go by name; see monitor/state.py.
MONITOR_STATE = Family(MONITOR, "state", "hash", KEPT)  # the clocks, the counters and the summary
MONITOR_LISTS = Family(MONITOR, "lists", "hash", KEPT)  # + name: 'clock:period:source' -> list
MONITOR_OUTCOMES = Family(MONITOR, "did", "string", KEPT)  # + number: packed (time, artist, signal)
MONITOR_SAMPLE = Family(MONITOR, "sample", "zset", KEPT)  # + 'clock:period': list -> its draw
MONITOR_OPEN = Family(MONITOR, "open", "zset", KEPT)  # + 'clock:signal': list -> when it was served
MONITOR_SCORED = Family(MONITOR, "scored", "string", KEPT)  # + signal: packed scores, oldest first
MONITOR_HABITS = Family(MONITOR, "habits", "hash", KEPT)  # packed user -> how they tend to skip
MONITOR_AIRED = Family(MONITOR, "aired", "string", KEPT)  # the radio's packed tracks, oldest first
MONITOR_COUNTED = Family(MONITOR, "counted", "zset", KEPT)  # digests of the latest events on air

CLAIM = Family(None, "claim", "string", LOCAL)  # in the shared places too: which import may write
OLD_EXPORT = Family(INTAKE, "format-1", "hash", LOCAL)  # + a key of any type, while it is imported
PROBE = Family(None, "probe", "string", LOCAL)  # written to see whether writes work
