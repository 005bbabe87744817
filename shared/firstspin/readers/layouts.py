"""Every layout that is recognised, and the headings that each field goes by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import polars as pl

from firstspin.readers.options import DateOrder

Aliases = Mapping[str, Sequence[str]]
MIN_MS_PLAYED = 30_000


@dataclass(frozen=True)
class Layout:
    """How to recognise one kind of file, and where its fields are."""

    name: str
    columns: Aliases = field(default_factory=dict)  # field -> its headings, the surest first
    signs: Sequence[str] = ()  # headings that tell this layout from the others
    needs: Sequence[Sequence[str]] = ()  # at least one field of each group must be there
    positions: Sequence[str] = ()  # the fields in order if there is no header; "-" marks unused
    shapes: Mapping[str, str] = field(default_factory=dict)  # what those fields look like
    within: Sequence[Sequence[str]] = ((),)  # in JSON, the keys that may lead to the records
    derived: Mapping[str, pl.Expr] = field(default_factory=dict)  # field -> its text, from others
    not_listens: Mapping[str, pl.Expr] = field(default_factory=dict)  # reason -> which rows
    names_in: str | None = None  # the file beside this one that names its artists
    date_order: DateOrder | None = None
    repeats: str | None = None  # a layout that replaces this one if an export has both
    is_playlist: bool = False

    def find(self, headings: Sequence[str]) -> dict[str, int]:
        """Each field's place among the headings. An alias that is a number is a place itself."""
        places = {key(heading): place for place, heading in reversed(list(enumerate(headings)))}
        places.pop("", None)
        found = {}
        for name, aliases in self.columns.items():
            for alias in aliases:
                place = headings.index(alias) if alias in headings else places.get(key(alias))
                place = int(alias) - 1 if alias.isdecimal() else place
                if place is not None and 0 <= place < len(headings):
                    found[name] = place
                    break
        return found

    def fits(self, headings: Sequence[str]) -> bool:
        found = self.find(headings).keys()
        return (
            bool(found)
            # A service exports one person, so a file with a column of users is not that export.
            and ("user" in self.columns or not self.signs or "user" not in TABLE.find(headings))
            and set(map(key, self.signs)) <= set(map(key, headings))
            and all(found & set(group) for group in self.needs)
        )


@lru_cache(maxsize=4096)
def key(heading: str) -> str:
    """The form in which headings are compared.

    >>> key("Artist Name") == key("artist.name"), key("Time (UTC)"), key("Date#ann")
    (True, 'time', 'date')
    >>> key("artists[0].name") == key("artists.0.name") == key("artists.name")
    True
    """
    return re.sub(
        r"(?<=^date)#.*|\([^(]*\)|[.\[]0\b|[\W_]",
        "",
        unicodedata.normalize("NFKC", heading).casefold(),
    )


def _aliases(**fields: str) -> Aliases:
    return {name: tuple(headings.split()) for name, headings in fields.items()}


# A JSON record's keys are joined by dots, and those of the objects around it start with "parent".
# A list stands for its first item.
COLUMNS = _aliases(
    user="user user_id username listener listener_id listener_name uid user_sha1 member member_id "
    "account account_id customer customer_id subscriber person parent.user parent.username "
    "parent.user_id",
    artist="artist artist_name artists artist_names track_artist artname band performer "
    "artist.#text artists.name track.artist.name track.artists track.artists.name song.artist "
    "song.artist.name song.artists song.artists.name album_artist",
    artist_id="artist_id",
    track="track track_name track_title song song_name song_title title traname recording_name",
    track_id="track_id song_id",
    id="listen_id event_id id",
    time="listened_at uts played_at timestamp unix_timestamp unix_time ts datetime utc_time "
    "time_utc timestamp_utc scrobbled_at scrobble_time date_played start_time started_at end_time "
    "event_time time when",
    day="date date_utc play_date",
    as_of="as_of",
    plays="plays playcount playcounts total_plays num_plays n_plays times_played listen_count "
    "listens scrobbles streams count weight",
    rating="rating stars",
    ms_played="ms_played",
    seconds_played="seconds_played",
    minutes_played="minutes_played",
    hours_played="hours_played",
    skipped="skipped skip is_skipped is_skip was_skipped",
    event="",  # no heading is enough: see inference.py
)
_TRANSLATED = _aliases(
    user="benutzer nutzer utilisateur usuario utente gebruiker",
    artist="interpret künstler artiste artista artiest",
    track="titel titre título titolo canción brano",
    time="zeitpunkt horodatage",
    plays="wiedergaben lectures écoutes reproducciones riproduzioni",
)
_SHAPES = {
    "time": r"\D*\d+\W\w+\W+\d+.*|\d{9,}(\.\d+)?|\d{5}\.\d+",
    "plays": r"\d{1,8}(\.0+)?|\d{1,3}(\W\d{3})+|\d(\.\d+)?[eE]\+?\d+",
    "-mbid": r"([0-9a-fA-F-]{16,})?",
    "skipped": "[LSls]",
}
_SPOTIFY = {"podcast": pl.col("episode").is_not_null() & pl.col("artist").is_null()}
# YouTube adds these words, in the account's language, to a title and to an artist's channel.
_WATCHED = (
    "^(Watched|Has visto|Se ha visto|Vous avez regardé|Hai guardato|Assistiu a|Obejrzano:) "
    "| (angesehen|bekeken)$"
)
_CHANNEL = r"(.)( [-–] (?i:topic|thema|temat?|sujet|onderwerp|тема)|: tema|VEVO)$"
_IS_COMMENT = pl.col("artist").str.starts_with("#") & pl.col("time").is_null()
_ITUNES_HEADINGS = (  # of the title, the artist, the composer and the plays
    ("Name", "Künstler Interpret Künstler:in", "Komponist", "Wiedergaben"),
    ("Nom", "Artiste", "Compositeur", "Lectures"),
    ("Nombre", "Artista", "Compositor", "Reproducciones"),
)
_NOW_PLAYING = {"now playing": pl.col("time").is_null() & pl.col("artist").is_not_null()}

TABLE = Layout(
    "table",
    COLUMNS,
    needs=[("artist", "artist_id")],
    within=[(), *((name,) for name in ("listens", "scrobbles", "playcounts", "data", "items"))],
)
LAYOUTS = (
    Layout(
        "lastfm-1k", positions=("user", "time", "-mbid", "artist", "-mbid", "track"), shapes=_SHAPES
    ),
    Layout("lastfm-360k", positions=("user", "-mbid", "artist", "plays"), shapes=_SHAPES),
    Layout(
        "lastfm-to-csv",
        positions=("artist", "-album", "track", "time"),
        # Only its spelling of dates tells this from any other four columns.
        shapes={"time": r"\d\d?\W+[^\W\d]{3,5}\W+\d+\W+\d\d?:\d\d.*"},
        not_listens=_NOW_PLAYING,
    ),
    Layout(
        "rockbox",
        _aliases(artist="#ARTIST", track="#TITLE", skipped="#RATING", time="#TIMESTAMP"),
        signs=("#ARTIST", "#TRACKNUM", "#LENGTH", "#RATING", "#TIMESTAMP"),
        positions=("artist", "-album", "track", "-number", "-length", "skipped", "time"),
        shapes=_SHAPES | {"time": _SHAPES["time"] + "|0?"},  # a player with no clock writes 0
        # Logs that were joined have comments between their rows.
        derived={"fault": pl.when(~_IS_COMMENT.fill_null(False)).then("fault")},
        not_listens={"comment": _IS_COMMENT},
    ),
    Layout(
        "hetrec",
        _aliases(user="userID", artist="artistID", plays="weight"),
        signs=("userID", "artistID", "weight"),
        names_in="artists.dat",
    ),
    Layout(
        "lastfm-uts",
        {"user": COLUMNS["user"], **_aliases(artist="artist", track="track", time="uts")},
        signs=("uts", "utc_time", "artist"),
        positions=("time", "-date", "artist", "-mbid", "-album", "-mbid", "track"),
        shapes=_SHAPES | {"-date": r"\d\d \w{3} \d{4}, \d\d:\d\d"},
        not_listens=_NOW_PLAYING,
    ),
    Layout(
        "lastfmstats",
        {"user": COLUMNS["user"], **_aliases(artist="artist", track="track", time="date")},
        signs=("Artist", "AlbumId", "Track", "Date"),
        within=[("scrobbles",)],
    ),
    Layout(
        "lastfm-recenttracks",
        _aliases(
            user="parent.@attr.user",
            artist="artist.#text artist.name",
            track="name",
            time="date.uts",
            playing="@attr.nowplaying",
        ),
        signs=("name",),
        needs=[("artist",), ("time", "playing")],
        within=[("recenttracks", "track"), ("track",), ()],
        not_listens={"now playing": pl.col("time").is_null() | (pl.col("playing") == "true")},
    ),
    Layout(
        "lastfm-topartists",
        _aliases(user="parent.@attr.user", artist="name", plays="playcount"),
        signs=("name", "playcount", "parent.@attr.user"),
        within=[("topartists", "artist"), ("artists", "artist"), ("weeklyartistchart", "artist")],
    ),
    Layout(
        "lastfm-toptracks",
        _aliases(user="parent.@attr.user", artist="artist.name", track="name", plays="playcount"),
        signs=("name", "playcount", "parent.@attr.user"),
        within=[("toptracks", "track")],
    ),
    Layout(
        "listenbrainz",
        _aliases(
            user="user_name user_id",
            artist="track_metadata.additional_info.artist_names track_metadata.artist_name",
            track="track_metadata.track_name",
            time="listened_at timestamp",
        ),
        signs=("track_metadata.artist_name",),
        needs=[("time",)],
        within=[(), ("payload", "listens"), ("payload",)],
        not_listens=_NOW_PLAYING,
    ),
    Layout(
        "spotify-history",
        _aliases(
            user="username user user_id",
            artist="artistName",
            track="trackName",
            time="endTime",
            ms_played="msPlayed",
            episode="episodeName",
        ),
        signs=("endTime", "msPlayed"),
        needs=[("artist", "episode")],
        not_listens=_SPOTIFY,
    ),
    Layout(
        "spotify-extended",
        _aliases(
            user="username user user_id",
            artist="master_metadata_album_artist_name",
            track="master_metadata_track_name",
            time="ts",
            ms_played="ms_played",
            skipped="skipped",
            episode="episode_name",
        ),
        signs=("ts", "master_metadata_album_artist_name"),
        not_listens=_SPOTIFY,
    ),
    Layout(
        "apple-activity",
        _aliases(
            artist="artist_name",
            track="song_name content_name",
            time="event_start_timestamp",
            end="event_end_timestamp",
            ms_played="play_duration_milliseconds",
            event="event_type",
            position="start_position_in_milliseconds",
        ),
        signs=("Artist Name", "Event Start Timestamp", "Play Duration Milliseconds"),
        derived={"time": pl.coalesce("time", "end")},
        not_listens={
            "another event": pl.col("event") != "PLAY_END",
            "rest of a play": pl.col("position").cast(float, strict=False) >= MIN_MS_PLAYED,
        },
    ),
    Layout(
        "apple-daily",
        _aliases(artist="track_description", plays="play_count"),
        signs=("Track Description", "Date Played", "Play Count"),
        derived={
            "artist": pl.col("artist").str.extract("^(.+?) - "),
            "track": pl.col("artist").str.extract(" - (.+)"),
        },
        not_listens={"never played": pl.col("plays") == "0"},
        repeats="apple-activity",
    ),
    Layout(
        "itunes",
        _aliases(artist="artist", track="name", plays="plays play_count"),
        signs=("Name", "Artist", "Composer", "Time"),
        needs=[("plays",)],
    ),
    *(
        Layout(
            "itunes",
            _aliases(artist=artist, track=title, plays=plays),
            signs=(title, composer),
            needs=[("artist",), ("plays",)],
        )
        for title, artist, composer, plays in _ITUNES_HEADINGS
    ),
    Layout(
        "youtube-music",
        _aliases(artist="subtitles.name", track="title", time="time", service="header"),
        signs=("header", "title", "time"),
        derived={
            # YouTube files a track under Release if it has no channel for the artist.
            "artist": pl.col("artist").replace("Release - Topic", None).str.replace(_CHANNEL, "$1"),
            "track": pl.col("track").str.replace(_WATCHED, ""),
        },
        not_listens={"not music": ~pl.col("service").str.contains(r"^YouTube\sMusic$")},
    ),
    Layout(
        "tidal",
        _aliases(
            artist="artist_name",
            track="track_title",
            time="entry_date",
            ms_played="stream_duration_ms",
        ),
        signs=("artist_name", "entry_date", "stream_duration_ms"),
        date_order="dmy",
    ),
    Layout(
        "deezer",
        _aliases(artist="artist", track="song_title", time="date", seconds_played="listening_time"),
        signs=("Song Title", "Artist", "ISRC", "Listening Time", "Date"),
    ),
    Layout(
        "maloja",
        _aliases(
            artist="track.artists", track="track.title", time="time", seconds_played="duration"
        ),
        signs=("time", "track.artists", "track.title", "duration"),
        within=[("scrobbles",), ("list",)],
    ),
    Layout(
        "playlists",
        _aliases(user="parent.pid", artist="artist_name", track="track_name"),
        signs=("parent.pid", "artist_name"),
        within=[("playlists", "tracks")],
        is_playlist=True,
    ),
    TABLE,
    # These headings count only if the artist's is one of them, so a table in English keeps its own.
    replace(TABLE, columns={f: (*COLUMNS[f], *_TRANSLATED.get(f, ())) for f in COLUMNS}),
)
