"""The topics, and the JSON events on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.json import Decoder

from firstspin.listens import Direction, Listen, Text, Thumb, Time, Total
from firstspin.preferences import MAX_PLAYS

Source = Literal["popular", "picture", "hybrid"]


class Event(Struct, kw_only=True):
    v: Literal[1] = 1  # the schema version


class AvatarUploaded(Event):
    """A user has a new picture.

    An outside producer gives `picture` (base64), or a `key` into the operator's picture store.
    The gateway gives neither: it has staged the decoded pixels in Redis under `version`.
    """

    user: Text
    picture: bytes | None = None
    key: str | None = None
    version: int | None = None
    backfill: bool = False
    reply_to: str | None = None


class DescriptorComputed(Event):
    """A user's picture has been described, and the descriptor is in Redis."""

    user: str
    version: int
    backfill: bool = False


class NeighborsFound(Event):
    """A user's picture-neighbors are in Redis, if the picture can have any."""

    user: str
    version: int


class Played(Listen, kw_only=True, forbid_unknown_fields=False):
    """One listen from an outside producer. With `plays` it is a total, and with `thumb` a thumb."""

    v: Literal[1] = 1
    plays: Annotated[int, Meta(ge=0, le=MAX_PLAYS)] | None = None
    as_of: Time | None = None
    thumb: Direction | None = None


class Submission(Struct, array_like=True):
    """Part of a request that the gateway accepted. Being an array tells it from `Played`."""

    v: Literal[1]
    origin: str  # names the request, or the import that it belongs to
    offset: int  # of the first report, within the request
    received_at: float
    backfill: bool
    reply_to: str | None
    listens: list[Listen]
    totals: list[Total]
    thumbs: list[Thumb] = []


class OnAir(Struct, gc=False):
    """How a track that the radio handed out was received."""

    user: int
    time: float
    skipped: bool
    ticket: str


class PreferencesChanged(Event):
    """What one batch of listens and totals changed. Users and artists are given by number.

    Backfills appear in no field. Totals appear only in `likes_changed`.
    """

    likes_changed: list[int] = []
    listens: int = 0
    latest: float | None = None  # the time of the latest of those listens
    active: list[int] = []  # the users who listened
    first_plays: list[tuple[int, int, float]] = []  # user, artist, time
    likes: list[tuple[int, int, float]] = []  # the same, for the play that made a like
    on_air: list[OnAir] = []  # the listens that came with a ticket, skips too


class Item(Struct, omit_defaults=True):
    """One recommended artist."""

    artist: str
    score: float
    reason: str
    artist_id: str | None = None


class Recommendations(Struct):
    """A list for one user, best first."""

    user: str | None
    source: Source
    model: str
    items: list[Item]
    model_version: int | None = None  # of the trained snapshot, once there is one


class RecommendationsServed(Event):
    """A list that a user was given, beside the chart of that moment. Artists are numbers."""

    user: str
    number: int | None  # None for a user who is not known yet
    at: float
    source: Source
    control: bool
    likes: int  # how many the user had
    artists: list[int]
    chart: list[int]
    played: list[int]  # those of `artists` and `chart` that the user had played


class RecommendationsReady(Recommendations, kw_only=True):
    """A fresh list, after a new picture or new likes.

    After a picture it has `served`, which the gateway passes to the monitor if an upload is waiting
    for this list. In `GET /v1/events` it is null.
    """

    v: Literal[1] = 1
    avatar_version: int | None = None  # set when a picture was the cause
    served: RecommendationsServed | None = None


class UserDeleted(Event):
    """A user was erased."""

    user: str
    number: int | None = None
    at: float = 0.0


class DeadLetter(Event):
    """A record that can never be processed."""

    topic: str
    service: str
    place: str  # where it is in its topic
    at: float
    reason: str
    record: str  # its beginning, as text


E = TypeVar("E")
S = TypeVar("S", bound=Struct)


@dataclass(frozen=True)
class Topic(Generic[E]):
    name: str
    schema: type[Struct]
    decode: Callable[[bytes], E]
    inbound: bool = False  # open to outside producers


def _topic(name: str, schema: type[S], inbound: bool = False) -> Topic[S]:
    return Topic(name, schema, Decoder(schema).decode, inbound)


_decode_played, _decode_submission = Decoder(Played).decode, Decoder(Submission).decode


def _decode_listening(value: bytes) -> Played | Submission:
    return _decode_submission(value) if value.startswith(b'[1,"') else _decode_played(value)


AVATAR_UPLOADED = _topic("avatar-uploaded", AvatarUploaded, inbound=True)
DESCRIPTOR_COMPUTED = _topic("descriptor-computed", DescriptorComputed)
NEIGHBORS_FOUND = _topic("neighbors-found", NeighborsFound)
LISTENING_EVENTS = Topic("listening-events", Played, _decode_listening, inbound=True)
PREFERENCES_CHANGED = _topic("preferences-changed", PreferencesChanged)
RECOMMENDATIONS_READY = _topic("recommendations-ready", RecommendationsReady)
RECOMMENDATIONS_SERVED = _topic("recommendations-served", RecommendationsServed)
USER_DELETED = _topic("user-deleted", UserDeleted)
DEAD_LETTERS = _topic("dead-letters", DeadLetter)

TOPICS: tuple[Topic[Any], ...] = (
    AVATAR_UPLOADED,
    DESCRIPTOR_COMPUTED,
    NEIGHBORS_FOUND,
    LISTENING_EVENTS,
    PREFERENCES_CHANGED,
    RECOMMENDATIONS_READY,
    RECOMMENDATIONS_SERVED,
    USER_DELETED,
    DEAD_LETTERS,
)
